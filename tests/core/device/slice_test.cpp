#include <gmock/gmock.h>

#include "core/base/error.h"
#include "tests/core/device/exercises.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

using testing::ElementsAre;

static_assert(kernels::checked || sizeof(kernels::FloatsIn) == sizeof(float*),
              "the normal build pays nothing");

class Slices : public OnEachBackend {
 protected:
  /// Four words go from `x.sub(from, count)`, through shared memory at `between`, to `y.sub(to, 4)`.
  static void copy_four(const Words& x, std::uint32_t from, std::uint32_t count, std::uint32_t between,
                        const Words& y, std::uint32_t to) {
    exercise(
        stream(), x, y,
        {.job = kernels::exercise_slices, .rows = to, .columns = count, .amount = from, .delay = between},
        Grid::per_element(1));
  }
};
DSP_ON_EACH_BACKEND(Slices);

TEST_P(Slices, CopyBetweenBuffersAndSharedMemory) {
  const Words y = zeros<std::uint32_t>(stream(), 7);
  copy_four(upload(stream(), counting(9, 10)), 3, 4, 4, y, 2);
  EXPECT_THAT(download(stream(), y), ElementsAre(0, 0, 13, 14, 15, 16, 0));
}

class CheckedSlices : public Slices {
 protected:
  void SetUp() override {
    if (!kernels::checked) GTEST_SKIP() << "needs a build with -Dchecked_kernels=true";
    Slices::SetUp();
  }
  static auto names_the_kernel() {
    return testing::ThrowsMessage<Error>(testing::HasSubstr("the kernel exercise"));
  }
};
DSP_ON_EACH_BACKEND(CheckedSlices);

TEST_P(CheckedSlices, AWriteOutOfRangeTouchesNothing) {
  const Words y = zeros<std::uint32_t>(stream(), 7);
  EXPECT_THAT([&] { copy_four(upload(stream(), counting(4, 1)), 0, 4, 0, y.view(0, 4), 2); },
              names_the_kernel());
  EXPECT_THAT(download(stream(), y), ElementsAre(0, 0, 1, 2, 0, 0, 0));
}

TEST_P(CheckedSlices, ASubSliceEndsWithItsParent) {
  const Words x = upload(stream(), counting(9, 1)), y = zeros<std::uint32_t>(stream(), 4);
  EXPECT_THAT([&] { copy_four(x.view(0, 5), 3, 100, 0, y, 0); }, names_the_kernel());
  EXPECT_THAT(download(stream(), y), ElementsAre(4, 5, 0, 0));
  EXPECT_THAT([&] { copy_four(x, 0, 3, 0, y, 0); }, names_the_kernel());
  EXPECT_THAT(download(stream(), y), ElementsAre(1, 2, 3, 0));
}

TEST_P(CheckedSlices, SharedMemoryIsCheckedToo) {
  const Words x = upload(stream(), counting(4, 1)), y = zeros<std::uint32_t>(stream(), 4);
  EXPECT_THAT([&] { copy_four(x, 0, 4, 5, y, 0); }, names_the_kernel());
  EXPECT_THAT(download(stream(), y), ElementsAre(1, 2, 3, 0));
  copy_four(x, 0, 4, 4, y, 0);
  EXPECT_THAT(download(stream(), y), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace dsp
