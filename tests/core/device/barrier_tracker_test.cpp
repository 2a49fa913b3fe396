#include "core/device/barrier_tracker.h"

#include <array>
#include <random>

#include "tests/core/device/exercises.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

class Overlaps : public OnEachBackend {
 protected:
  /// Whether the last of these launches, which have one use each, needs a barrier.
  static bool last_waits(const std::vector<Stream::Use>& launches) {
    BarrierTracker tracker;
    bool waits = false;
    for (const Stream::Use& use : launches) waits = tracker.needs_barrier({&use, 1});
    return waits;
  }
};
DSP_ON_EACH_BACKEND(Overlaps);

TEST_P(Overlaps, ALaunchWaitsOnlyForWordsThatOneOfTwoWrites) {
  const Words one(device(), 64), other(device(), 64);
  const auto reads = [&](std::size_t first, std::size_t end) {
    return Stream::Use{one.memory().get(), Access::read, first, end};
  };
  const auto writes = [&](std::size_t first, std::size_t end) {
    return Stream::Use{one.memory().get(), Access::write, first, end};
  };
  const Stream::Use elsewhere{other.memory().get(), Access::write};

  EXPECT_TRUE(last_waits({reads(0, 8)}));
  EXPECT_TRUE(last_waits({writes(0, 8), reads(4, 12)}));
  EXPECT_TRUE(last_waits({reads(4, 12), writes(0, 8)}));
  EXPECT_TRUE(last_waits({writes(0, 16), writes(4, 8)}));
  EXPECT_TRUE(last_waits({writes(0, 6), writes(6, 12)}));
  EXPECT_TRUE(last_waits({writes(0, 8), elsewhere, reads(0, 8)}));
  EXPECT_FALSE(last_waits({reads(0, 8), reads(0, 8)}));
  EXPECT_FALSE(last_waits({writes(0, 8), writes(8, 16)}));
  EXPECT_FALSE(last_waits({writes(0, 8), elsewhere}));
  EXPECT_FALSE(last_waits({writes(0, 8), reads(0, 4), reads(4, 8)}));
}

TEST_P(Overlaps, EachUseOfALaunchCounts) {
  const Words first(device(), 4), second(device(), 4), third(device(), 4);
  const auto from_to = [](const Words& x, const Words& y) {
    return std::array<Stream::Use, 2>{{{x.memory().get(), Access::read}, {y.memory().get(), Access::write}}};
  };
  BarrierTracker tracker;
  EXPECT_TRUE(tracker.needs_barrier(from_to(first, second)));
  EXPECT_FALSE(tracker.needs_barrier(from_to(first, third)));
  EXPECT_TRUE(tracker.needs_barrier(from_to(first, second)));
  EXPECT_TRUE(tracker.needs_barrier(from_to(third, first)));
}

TEST_P(Overlaps, ACopyOrANewBatchPartsLaunchesThatShareNothing) {
  const Words words(device(), 4);
  const std::array<Stream::Use, 1> reads{{{words.memory().get(), Access::read}}};
  BarrierTracker tracker;
  EXPECT_TRUE(tracker.needs_barrier(reads));
  EXPECT_TRUE(tracker.needs_barrier({}));
  EXPECT_TRUE(tracker.needs_barrier({}));
  EXPECT_TRUE(tracker.needs_barrier(reads));
  EXPECT_FALSE(tracker.needs_barrier(reads));
  tracker.forget();
  EXPECT_TRUE(tracker.needs_barrier(reads));
}

// Only a real GPU runs launches at the same time.
TEST_P(Overlaps, SlowLaunchesOnPartsOfOneBufferKeepTheirOrder) {
  constexpr std::size_t part = 256, parts = 5;
  std::vector<std::uint32_t> expected = counting(part * parts);
  const Words all = upload(stream(), expected);
  std::minstd_rand random(1);  // NOLINT(cert-msc*): the same launches each time.
  for (std::uint32_t round = 1; round < 300; ++round) {
    const std::size_t from = random() % parts * part, to = random() % parts * part;
    add(stream(), all.view(from, part), all.view(to, part), round, random() % 2 * 5000);
    for (std::size_t index = 0; index < part; ++index) expected[to + index] = expected[from + index] + round;
    if (round % 10 != 0) continue;
    ASSERT_EQ(download(stream(), all), expected);
  }
}

}  // namespace
}  // namespace dsp
