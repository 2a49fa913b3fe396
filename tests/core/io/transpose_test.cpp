#include "core/io/layouts/transpose.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <random>
#include <vector>

namespace dsp::test {
namespace {

/// The buffers end with their last samples, and the gaps between frames must stay as they are.
void expect_interleaved(std::size_t bytes, std::size_t channels, std::size_t frames, std::size_t gap) {
  const std::size_t channel_step = frames * bytes + gap, frame_step = channels * bytes + gap;
  std::vector<std::byte> from(channels * channel_step - gap), to(frames * frame_step - gap, std::byte{0xAB});
  std::minstd_rand random(channels * frames);
  std::ranges::generate(from, [&] { return static_cast<std::byte>(random() >> 8); });
  std::vector<std::byte> expected = to;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    for (std::size_t channel = 0; channel < channels; ++channel)
      std::copy_n(&from[channel * channel_step + frame * bytes], bytes,
                  &expected[frame * frame_step + channel * bytes]);
  }
  interleave({from.data(), bytes, channel_step}, to.data(), frame_step, frames, channels, bytes);
  EXPECT_TRUE(to == expected) << channels << " channels by " << frames << " frames of " << bytes
                              << " bytes, gap " << gap;
}

void expect_any_size_interleaved() {
  for (const std::size_t bytes : {1, 2, 3, 4, 8, 12}) {
    for (const std::size_t channels : {1, 2, 4, 5, 6, 8, 17, 18, 32, 34, 64, 107, 211}) {
      for (const std::size_t frames : {1, 2, 4, 5, 6, 16, 65, 66, 275}) {
        for (const std::size_t gap : {0, 5}) expect_interleaved(bytes, channels, frames, gap);
      }
    }
  }
}

TEST(Interleave, MovesEachSampleAndNothingElseAtAnySize) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_SCALAR | HWY_EMU128);
    expect_any_size_interleaved();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace dsp::test
