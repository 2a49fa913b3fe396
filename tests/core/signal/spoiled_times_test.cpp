#include "core/signal/spoiled_times.h"

#include <gmock/gmock.h>

namespace dsp::test {
namespace {

using enum Fault::Kind;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(SpoiledTimes, AFlatStretchWhoseEndWasDroppedRunsOutAfterTwoMissedReminders) {
  SpoiledTimes times;
  times.add({4, {{still_flat, 2, 1, 1, false}}}, {0, 0});
  EXPECT_THAT(times.take(1.25), ElementsAre(Fault{flat, 2, 1, 1.25, false}));
  times.add({4, {{still_flat, 2, 1.25, 1.25, false}}}, {0, 0});
  EXPECT_THAT(times.take(5), ElementsAre(Fault{flat, 2, 1.25, 1.25 + 2 * Fault::reminder_s, false}));
  EXPECT_THAT(times.take(9), IsEmpty());
}

TEST(SpoiledTimes, AFlatStretchIsAsCertainAsItsBeginning) {
  SpoiledTimes times;
  times.add({4, {{flat_begins, 2, 0.5, 1, true}, {flat_ends, 2, 3, 3.5, false}}}, {0, 0});
  EXPECT_THAT(times.take(9), ElementsAre(Fault{disturbance, 2, 0.5, 1, true}, Fault{flat, 2, 1, 3, true},
                                         Fault{disturbance, 2, 3, 3.5, false}));
}

}  // namespace
}  // namespace dsp::test
