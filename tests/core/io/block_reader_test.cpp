#include "core/io/block_reader.h"

#include <numeric>

#include "core/device/backends.h"
#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

/// The parameter says whether it reads ahead. The file's two channels count 0 1, 2 3 and so on.
class BlockReading : public Recordings, public testing::WithParamInterface<bool> {
 protected:
  static constexpr std::int64_t frames = 200000;

  BlockReader reader(std::int64_t block_frames) {
    std::vector<std::int32_t> stored(2 * frames);
    std::iota(stored.begin(), stored.end(), 0);
    scratch.write("a.dat", bytes_of(stored));
    auto recording = open("a.dat", {.channels = 2, .rate_hz = 1, .format = SampleFormat::s32});
    const Selection second(recording->signal(), "1");
    return {*device, std::move(recording), second, {block_frames, GetParam()}};
  }

  static void expect_frames(const BlockReader::Stored& block, std::int64_t first, std::int64_t end) {
    ASSERT_EQ(block.first_frame, first);
    ASSERT_EQ(block.end_frame, end);
    const auto values = block.bytes.as<std::int32_t>().on_host(Access::read);
    ASSERT_EQ(values.size(), end - first);
    for (std::int64_t frame = first; frame < end; ++frame) ASSERT_EQ(values[frame - first], 2 * frame + 1);
  }

  std::shared_ptr<Device> device = open_device({.backend = Backend::cpu, .threads = 3});
};

TEST_P(BlockReading, GivesEveryFrameOnceInOrder) {
  for (const std::int64_t block : {37, 70001, 300000}) {
    BlockReader blocks = reader(block);
    for (std::int64_t first = 0; first < frames; first += block) {
      ASSERT_FALSE(blocks.is_at_end());
      expect_frames(blocks.next(), first, std::min(first + block, frames));
    }
    EXPECT_TRUE(blocks.is_at_end());
  }
}

TEST_P(BlockReading, ASeekForgetsWhatWasReadAhead) {
  BlockReader blocks = reader(100);
  const auto kept = blocks.next();
  blocks.seek(5000, 5130);
  expect_frames(blocks.next(), 5000, 5100);
  expect_frames(blocks.next(), 5100, 5130);
  EXPECT_TRUE(blocks.is_at_end());
  blocks.seek(frames - 1, frames + 1000);
  expect_frames(blocks.next(), frames - 1, frames);
  expect_frames(kept, 0, 100);
}

TEST_P(BlockReading, MemoryDoesNotGrowWithTheFile) {
  BlockReader blocks = reader(100);
  while (!blocks.is_at_end()) blocks.next();
  EXPECT_LE(device->counts().allocations, 4);
}

TEST_P(BlockReading, AFailureComesAfterTheBlocksBeforeIt) {
  BlockReader blocks = reader(50000);
  std::filesystem::resize_file(scratch / "a.dat", 8 * 120000);
  expect_frames(blocks.next(), 0, 50000);
  expect_frames(blocks.next(), 50000, 100000);
  EXPECT_THAT([&] { blocks.next(); }, refuses("was cut short"));
}

INSTANTIATE_TEST_SUITE_P(Ahead, BlockReading, testing::Bool());

}  // namespace
}  // namespace dsp::test
