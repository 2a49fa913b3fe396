// The base classes of ops whose input is events. Events are few and in host memory, so these ops run on the
// host.
#pragma once

#include <cstring>
#include <span>

#include "core/engine/op.h"
#include "core/io/events/event_layout.h"

namespace dsp {

class EventOp : public Op {
 public:
  void process(const Block& /*block*/, Output& /*output*/) final {}

 protected:
  explicit EventOp(const OpContext& context);

  /// Where an added field of four-byte numbers lies in `Events::more`.
  struct Field {
    std::vector<std::size_t> shape;
    std::size_t offset, count;
  };
  /// Finds a field of the input events. Throws, with `remedy` in the message, unless the field exists with
  /// that NumPy kind ('i' or 'f') and number of dimensions.
  [[nodiscard]] Field field(std::string_view name, char kind, std::size_t dimensions,
                            std::string_view remedy) const;
  template <class Number>
  void read(const Events& events, std::size_t index, const Field& from, std::vector<Number>& values) const {
    values.resize(from.count);
    std::memcpy(values.data(), &events.more[index * more_bytes_ + from.offset], from.count * sizeof(Number));
  }

  /// The layout of the input's added fields, followed by `added`. Throws if the input already has the first
  /// field of `added`.
  [[nodiscard]] std::string fields_with(std::string_view added) const;
  /// A copy of `events` with more fields. `added` holds the same number of values for each event, in order.
  [[nodiscard]] Events extended(const Events& events, std::span<const float> added) const;

 private:
  EventLayout layout_;
  std::size_t more_bytes_;
};

/// An op that reads the waveforms that dspdetect attaches to its events.
class WaveformOp : public EventOp {
 protected:
  explicit WaveformOp(const OpContext& context);

  /// Fills `sites_` and `waveform_` from one event. Throws if a site's index is beyond the last channel.
  void load(const Events& events, std::size_t index);
  [[nodiscard]] std::size_t frames() const { return waveform_field_.shape[0]; }
  [[nodiscard]] std::size_t sites() const { return waveform_field_.shape[1]; }

  /// The channel index of each site, or -1 for padding.
  std::vector<std::int32_t> sites_;
  /// Frames by sites.
  std::vector<float> waveform_;

 private:
  Field waveform_field_, sites_field_;
};

}  // namespace dsp
