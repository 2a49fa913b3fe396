// A signal of known length whose frames can be read in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "core/io/selection.h"
#include "core/signal/channel_table.h"

namespace dsp {

class Recording {
 public:
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  /// The table describes the samples as stored.
  [[nodiscard]] const Signal& signal() const { return signal_; }
  /// For what is known from elsewhere, such as a probe file. The number of channels must stay.
  [[nodiscard]] std::span<Channel> channels() { return signal_.table; }
  [[nodiscard]] SampleFormat format() const { return format_; }
  [[nodiscard]] std::int64_t frames() const { return frames_; }
  /// The size of a stored frame.
  [[nodiscard]] std::size_t frame_bytes() const { return signal_.channels() * traits(format_).bytes; }

  /// Fills `to` with whole interleaved frames of the selected channels. Any number of threads may read at
  /// once.
  void read(std::int64_t first_frame, const Selection& selection, std::span<std::byte> to) const;

 protected:
  Recording(Signal signal, SampleFormat format, std::int64_t frames)
      : signal_(std::move(signal)), format_(format), frames_(frames) {}

  /// A format's part: whole frames of all channels, which lie within the recording.
  virtual void read_stored(std::int64_t first_frame, std::span<std::byte> to) const = 0;

 private:
  Signal signal_;
  SampleFormat format_;
  std::int64_t frames_;
};

}  // namespace dsp
