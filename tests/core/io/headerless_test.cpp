#include <numeric>

#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Headerless = Recordings;

TEST_F(Headerless, OptionsSayWhatTheSamplesAre) {
  scratch.write("a.dat", "HDR" + bytes_of<std::int16_t>({1, 2, 3, -4}));
  const auto recording =
      open("a.dat", {.channels = 2, .rate_hz = 30000.39, .gain = 0.25, .zero = 8, .header_bytes = 3});
  EXPECT_THAT(samples(*recording), ElementsAre(1, 2, 3, -4));
  EXPECT_EQ(recording->signal().rate, Rate(3000039, 100));
  EXPECT_EQ(recording->signal().table[1], (Channel{.name = "1", .gain = 0.25, .offset = -2, .unit = "uV"}));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Headerless, UnsignedSamplesAreZeroAtMidRange) {
  scratch.write("a.dat", "");
  const auto recording =
      open("a.dat", {.channels = 1, .rate_hz = 1, .format = SampleFormat::u16, .gain = 0.5});
  EXPECT_EQ(recording->signal().table[0].offset, -16384);
  EXPECT_EQ(recording->frames(), 0);
}

TEST_F(Headerless, ACutFrameIsLeftOutWithOneWarning) {
  scratch.write("a.dat", "abcdefghijklmn");
  const auto recording = open("a.dat", {.channels = 2, .rate_hz = 1, .format = SampleFormat::s24});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ends 2 bytes into a frame")));
  std::string second(6, ' ');
  recording->read(0, Selection(recording->signal(), "1"), std::as_writable_bytes(std::span(second)));
  EXPECT_EQ(second, "defjkl");
}

TEST_F(Headerless, AnySelectionOfAnyRangeIsTheRightSamples) {
  constexpr int channels = 385, frames = 1000;
  std::vector<std::int32_t> stored(channels * frames);
  std::iota(stored.begin(), stored.end(), 0);
  scratch.write("a.dat", bytes_of(stored));
  const auto recording = open("a.dat", {.channels = channels, .rate_hz = 1, .format = SampleFormat::s32});
  for (const char* list : {"0-384", "0-383", "384,7,7,0-2", "5"}) {
    std::vector<std::int32_t> expected;
    for (int frame = 37; frame < frames; ++frame) {
      for (const int channel : parse_channel_list("", list, channels))
        expected.push_back(frame * channels + channel);
    }
    EXPECT_EQ(samples<std::int32_t>(*recording, list, 37), expected) << list;
  }
  EXPECT_THAT([&] { samples<std::int32_t>(*recording, "all", 999, 2); }, refuses("not within"));
  EXPECT_THAT([&] { samples(*recording, "385"); }, refuses("the last is 384"));
  EXPECT_THAT([&] { samples(*recording, "digital"); }, refuses("matches none"));
  EXPECT_THAT([&] { samples(*recording, "neural"); }, refuses("no channel is neural"));
}

TEST_F(Headerless, FramesBeyondFourGibibytesAreReached) {
  std::filesystem::resize_file(scratch.write("a.dat", ""), std::int64_t{5} << 30);
  std::ofstream(scratch / "a.dat", std::ios::app) << bytes_of<std::int16_t>({77});
  EXPECT_THAT(samples(*open("a.dat", {.channels = 1, .rate_hz = 1}), "all", std::int64_t{5} << 29),
              ElementsAre(77));
}

TEST_F(Headerless, AFileThatShrinksIsAnError) {
  const auto path = scratch.write("a.dat", "12345678");
  const auto recording = open("a.dat", {.channels = 1, .rate_hz = 1});
  std::filesystem::resize_file(path, 2);
  EXPECT_THAT([&] { samples(*recording); }, refuses("was cut short"));
}

TEST_F(Headerless, WhatIsMissingOrImpossibleIsNamed) {
  scratch.write("a.bin", "1234");
  const auto opening = [&](const OpenOptions& options) {
    return [this, options] { open("a.bin", options); };
  };
  EXPECT_THAT([&] { open("b.bin"); }, refuses("b.bin does not exist"));
  EXPECT_THAT([&] { open("."); }, refuses("is a folder"));
  EXPECT_THAT(opening({.channels = 2}),
              refuses("no a.meta beside it; restore that, or set channels and rate"));
  EXPECT_THAT(opening({.channels = 65537, .rate_hz = 1}), refuses("limit of 1 to 65536"));
  EXPECT_THAT(opening({.channels = 1, .rate_hz = 1, .gain = 0}), refuses("gain=0"));
  EXPECT_THAT(opening({.channels = 1, .rate_hz = 1, .header_bytes = 5}), refuses("header-bytes=5"));
  EXPECT_THAT(opening({.stream_name = "ap", .channels = 1, .rate_hz = 1}), refuses("no named streams"));
}

}  // namespace
}  // namespace dsp::test
