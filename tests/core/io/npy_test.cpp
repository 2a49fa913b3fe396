#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Npy : public Recordings {
 protected:
  std::unique_ptr<Recording> load(const std::string& bytes, const OpenOptions& options = {.rate_hz = 1000}) {
    scratch.write("é a.NPY", bytes);
    return open("é a.NPY", options);
  }
  const std::string six = bytes_of<std::int16_t>({1, 2, 3, 4, 5, 6});
};

TEST_F(Npy, RowsAreFrames) {
  const auto recording = load(npy("'<i2'", "(3, 2)", six));
  EXPECT_THAT(samples(*recording, "1"), ElementsAre(2, 4, 6));
  EXPECT_THAT(each(*recording, &Channel::gain), ElementsAre(1, 1));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Npy, OneDimensionIsOneChannelOfAnySampleType) {
  using enum SampleFormat;
  for (const auto& [type, format] : {std::pair{"'|i1'", s8},
                                     {"'|u1'", u8},
                                     {"'<i2'", s16},
                                     {"'<u2'", u16},
                                     {"'<i4'", s32},
                                     {"'<f4'", f32},
                                     {"'<f8'", f64}}) {
    const auto recording = load(npy(type, "(3,)", std::string(3 * traits(format).bytes, '\0')));
    EXPECT_EQ(recording->format(), format);
    EXPECT_EQ(recording->frames(), 3);
    EXPECT_EQ(recording->signal().channels(), 1);
  }
}

TEST_F(Npy, Version2HasALongerLength) {
  std::string bytes = npy("'<i2'", "(6,)", six);
  bytes[6] = 2;
  EXPECT_THAT(samples(*load(bytes.insert(10, 2, '\0'))), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Npy, AWrongLengthGivesTheFramesThatAreBothClaimedAndThere) {
  EXPECT_EQ(load(npy("'<i2'", "(18446744073709551615, 4)", six))->frames(), 1);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("but 12 bytes follow")));
  EXPECT_EQ(load(npy("'<i2'", "(2, 2)", six))->frames(), 2);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("claims 2 frames")));
}

TEST_F(Npy, TheHeaderOverrulesOptionsAloud) {
  EXPECT_EQ(load(npy("'<i2'", "(3, 2)", six), {.channels = 3, .rate_hz = 1})->signal().channels(), 2);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("overrules channels=3 (it has 2)")));
}

TEST_F(Npy, OtherArraysAreRefusedWithTheRemedy) {
  EXPECT_THAT([&] { load(npy("'<i2'", "(3, 2)", six), {}); }, refuses("set rate"));
  EXPECT_THAT([&] { load(npy("'<i2'", "(1, 3, 2)", six)); }, refuses("1 x 3 x 2"));
  EXPECT_THAT([&] { load(npy("'<i2'", "(3, 4000000000)", six)); }, refuses("frames by 1 to 65536 channels"));
  EXPECT_THAT([&] { load(npy("'<i8'", "(1,)", six)); }, refuses("astype"));
  EXPECT_THAT([&] { load(npy("[('frame', '<i8')]", "(1,)", six)); }, refuses("holds records"));
  EXPECT_THAT([&] { load(""); }, refuses("is not a .npy file"));
}

}  // namespace
}  // namespace dsp::test
