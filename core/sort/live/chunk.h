// The copies of a live signal from which the sorter learns.
#pragma once

#include "core/signal/frame_span.h"
#include "core/sort/learn/sample.h"

namespace dsp::sorting {

/// About a second of signal in host memory.
struct Chunk {
  /// It has the frames of `spans` without the gaps between them, and may have room for more.
  Buffer<float> samples;
  Spans spans;
  /// Nothing may be learned from these. Those that were known in time are 0 in `samples`.
  LostSamples lost;

  /// Whether most frames equal the one before, as when the amplifier is off.
  [[nodiscard]] bool is_flat(std::size_t channels) const;
  /// For each channel, the median magnitude of some hundred frames, or 0 if most are lost.
  [[nodiscard]] std::vector<float> levels(std::size_t channels) const;
};

class ChunkPlayer {
 public:
  explicit ChunkPlayer(const Signal& signal);
  ChunkPlayer(const ChunkPlayer&) = delete;
  ChunkPlayer& operator=(const ChunkPlayer&) = delete;

  /// Makes `sampler` read these, which must stay until the next call.
  const Sampler& load(std::span<const Chunk> chunks);
  [[nodiscard]] const Sampler& sampler() const { return sampler_; }

 private:
  void play(std::size_t count, double each_s, Consumer& consumer) const;

  std::span<const Chunk> chunks_;
  std::int64_t frames_ = 0;
  Sampler sampler_;
};

}  // namespace dsp::sorting
