#include "core/engine/windows.h"

#include <numeric>

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using Windowing = OpTest;
DSP_ON_EACH_BACKEND(Windowing);

TEST_P(Windowing, EachWholeWindowComesOnceWithItsOwnFrames) {
  constexpr std::size_t channels = 40, frames = 9000;
  std::vector<float> counting(frames * channels);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const Block whole{upload(stream(), counting), channels, origin + 3};
  for (const auto& [window, hop] :
       {std::pair{1, 1}, {100, 100}, {100, 7}, {7, 100}, {10, 1500}, {2000, 300}, {5000, 5000}}) {
    Windows windows(stream(), Rate(1, 1), channels, {1.0 * window, 1.0 * hop});
    for (const auto& sizes : blockings) {
      std::int64_t next = (whole.first_frame + hop - 1) / hop;
      for (std::size_t done = 0, turn = 0; done < frames; ++turn) {
        const Block block = whole.part(done, std::min(sizes[turn % sizes.size()], frames - done));
        done += block.frames();
        for (const Windows::Span& span : windows.push(block).spans) {
          ASSERT_EQ(span.first, next);
          const auto start =
              counting.begin() + (next * hop - whole.first_frame) * std::ssize(counting) / frames;
          const auto size = static_cast<std::ptrdiff_t>(((span.count - 1) * hop + window) * channels);
          ASSERT_EQ(download(stream(), span.frames.samples), std::vector(start, start + size));
          next += static_cast<std::int64_t>(span.count);
        }
        ASSERT_GT(next * hop + window, block.end_frame()) << window << " every " << hop;
      }
      windows.reset();
    }
  }
}

TEST(WindowRate, IsTheExactFraction) {
  const WindowGrid grid(Rate(3000039, 100), {.window_s = 0.1, .hop_s = 0.05});
  EXPECT_EQ(grid.window, 3000);
  EXPECT_EQ(grid.rate, Rate(3000039, 150000));
}

}  // namespace
}  // namespace dsp
