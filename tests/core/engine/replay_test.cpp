#include "core/engine/upstream/replay.h"

#include <atomic>
#include <cstring>

#include "core/design/spatial/sparse_matrix.h"
#include "core/device/transfers.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

/// One channel at 1000 Hz, whose samples are their frames' indices.
class CountingRamp final : public Recording {
 public:
  CountingRamp() : Recording({Rate(1000, 1), {{.name = "a"}}}, SampleFormat::f32, 10000) {}

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    ++reads;
    for (std::size_t index = 0; index < to.size() / sizeof(float); ++index) {
      const auto value = static_cast<float>(first_frame + static_cast<std::int64_t>(index));
      std::memcpy(&to[index * sizeof value], &value, sizeof value);
    }
  }

  mutable std::atomic<int> reads = 0;
};

class AReplay : public OnEachBackend {};
DSP_ON_EACH_BACKEND(AReplay);

TEST_P(AReplay, StartsALaterLearnerFromTheFramesThatAnEarlierOneKeeps) {
  auto ramp = std::make_shared<CountingRamp>();
  const Replay first(*ramp, [ramp] { return ramp; }, "all");
  StageSpec doubler = parse_launch_line("dspwhiten").front();
  doubler.model = SparseMatrix{{{0}, {2.0}}};
  const auto second = first.followed_by(doubler, 0, true);
  const auto gather = [&](const Replay& replay) { return replay.gather({2, 0.002}, {}, stream()); };
  // The pieces start at 0.618 and 0.236 of the 4998 frames of room in their halves.
  const std::vector<float> doubled{6176, 6178, 12358, 12360};

  auto kept = gather(first);
  const int reads = ramp->reads;
  EXPECT_EQ(download(stream(), gather(*second)->frames.samples), doubled);
  EXPECT_EQ(ramp->reads, reads);

  kept.reset();
  EXPECT_EQ(download(stream(), gather(*second)->frames.samples), doubled);
  EXPECT_EQ(ramp->reads, 2 * reads);
}

}  // namespace
}  // namespace dsp
