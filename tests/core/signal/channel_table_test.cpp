#include "core/signal/channel_table.h"

#include <gmock/gmock.h>

#include "core/base/error.h"

namespace dsp {
namespace {

TEST(ChannelList, KeepsTheOrderGiven) {
  EXPECT_THAT(parse_channel_list("select", "7, 0-2,5", 8), testing::ElementsAre(7, 0, 1, 2, 5));
}

TEST(ChannelList, RefusesWhatIsNotAList) {
  for (const char* list : {"", "1,", "3-1", "-1", "a", "1-2-3", "8", "0-99999999999999999999"}) {
    EXPECT_THROW(parse_channel_list("select", list, 8), Error) << list;
  }
}

TEST(ChannelTable, AudioHasFullScaleAtOne) {
  const Channel channel = audio_table(1, SampleFormat::u8).front();
  EXPECT_EQ(0 * channel.gain + channel.offset, -1);
  EXPECT_EQ(128 * channel.gain + channel.offset, 0);
  EXPECT_EQ(audio_table(1, SampleFormat::s24).front().gain, 1.0 / 8388608);
}

TEST(ChannelTable, FloatsRememberTheGainOfTheirIntegers) {
  const ChannelTable once = physical_table({{.gain = 0.195, .offset = 3}}, SampleFormat::s16);
  EXPECT_EQ(once.front(), (Channel{.resolution = 0.195}));
  EXPECT_EQ(physical_table(once, SampleFormat::f32), once);
}

}  // namespace
}  // namespace dsp
