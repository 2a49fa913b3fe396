// An op that takes events. Those are few and in host memory, so the host works on them.
#pragma once

#include <cstring>
#include <span>

#include "core/engine/op.h"
#include "core/io/formats/event_layout.h"

namespace dsp {

class EventOp : public Op {
 public:
  void process(const Block& /*block*/, Output& /*output*/) final {}

 protected:
  explicit EventOp(const OpContext& context);

  /// One of the input's further fields, of four-byte numbers.
  struct Field {
    std::vector<std::size_t> shape;
    std::size_t offset, count;
  };
  /// Throws, with the remedy, unless the input has it: of that kind, 'i' or 'f', and with so many dimensions.
  [[nodiscard]] Field field(std::string_view name, char kind, std::size_t dimensions,
                            std::string_view remedy) const;
  template <class Number>
  void read(const Events& events, std::size_t index, const Field& from, std::vector<Number>& values) const {
    values.resize(from.count);
    std::memcpy(values.data(), &events.more[index * more_bytes_ + from.offset], from.count * sizeof(Number));
  }

  /// The layout of the input's further fields, followed by these. Throws if it has the first of them already.
  [[nodiscard]] std::string fields_with(std::string_view added) const;
  /// The same events, each with its share of `added` after its fields.
  [[nodiscard]] Events extended(const Events& events, std::span<const float> added) const;

 private:
  EventLayout layout_;
  std::size_t more_bytes_;
};

/// An op on the waveforms that a detector attached.
class WaveformOp : public EventOp {
 protected:
  explicit WaveformOp(const OpContext& context);

  /// Fills `sites_` and `waveform_`. Throws if a site is no channel.
  void load(const Events& events, std::size_t index);
  [[nodiscard]] std::size_t frames() const { return waveform_field_.shape[0]; }
  [[nodiscard]] std::size_t sites() const { return waveform_field_.shape[1]; }

  /// Below 0 where there is none.
  std::vector<std::int32_t> sites_;
  /// Frames by sites.
  std::vector<float> waveform_;

 private:
  Field waveform_field_, sites_field_;
};

}  // namespace dsp
