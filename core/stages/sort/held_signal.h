// A signal held in host memory, so that a stage can replay it although its source cannot be read again.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/device/stream.h"
#include "core/io/recording.h"
#include "core/signal/block.h"

namespace dsp {

class HeldSignal final : public Recording {
 public:
  /// `signal` is in physical units.
  HeldSignal(Stream& stream, const Signal& signal)
      : Recording(signal, SampleFormat::f32, INT64_MAX), stream_(stream) {}

  /// Each block must lie after the one before.
  void append(const Block& block);
  [[nodiscard]] std::size_t held_frames() const { return held_frames_; }
  [[nodiscard]] std::int64_t end_frame() const { return pieces_.back().frames.end; }
  /// Uploads the frames again, in order. `on_gap` is called between two segments.
  void play(const std::function<void(const Block&)>& visit, const std::function<void()>& on_gap) const;

  [[nodiscard]] std::vector<FrameSpan> runs() const override;
  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override;

 private:
  struct Piece {
    FrameSpan frames;
    std::vector<float> samples;
  };

  Stream& stream_;
  std::vector<Piece> pieces_;
  std::size_t held_frames_ = 0;
};

}  // namespace dsp
