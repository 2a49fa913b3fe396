#include <gmock/gmock.h>

#include <cmath>

#include "gst/dsp/dsp.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;

/// The error that reading the event gives.
std::string refusal(GstEvent* event) {
  GError* error = nullptr;
  EXPECT_EQ(gst_dsp_channel_table_from_event(event, &error), nullptr);
  return error ? own(error)->message : "";
}

Owned<GstEvent> event_with(std::string_view bytes) {
  return own(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
      gst_structure_new("dsp-channel-table", "table", GST_TYPE_BUFFER, buffer_of(bytes).get(), nullptr)));
}

using namespace std::string_view_literals;
/// One analog channel "ab" of S16 with a gain of 2, an offset of -1 and the unit "V", in group 7, unusable.
constexpr std::string_view version_one =
    "\1\0\0\0"
    "\2\0\0\0"
    "\1\0\0\0"
    "\2\0\0\0ab"
    "\1\0\0\0"
    "\0\0\0\0\0\0\0\x40"
    "\0\0\0\0\0\0\xf0\xbf"
    "\1\0\0\0V"
    "\0"
    "\1\7\0\0\0"
    "\0\0\0\0\0\0\0\0"
    "\0"
    "\0\0\0\0\0\0\0\0"
    "\0"
    "\0"sv;

TEST(ChannelTable, ReadsTheBytesOfVersionOne) {
  const StoredTable table = parse_table_event(event_with(version_one).get());
  EXPECT_EQ(table.format, SampleFormat::s16);
  EXPECT_THAT(table.channels, ElementsAre(Channel{.name = "ab",
                                                  .kind = ChannelKind::analog,
                                                  .gain = 2,
                                                  .offset = -1,
                                                  .unit = "V",
                                                  .group = 7,
                                                  .usable = false}));
}

TEST(ChannelTable, RefusesBytesThatAreCutOrOfALaterVersion) {
  for (std::size_t size = 0; size < version_one.size(); ++size) {
    EXPECT_THAT(refusal(event_with(version_one.substr(0, size)).get()), HasSubstr("cut short")) << size;
  }
  EXPECT_THAT(refusal(event_with("\3\0\0\0"sv).get()), HasSubstr("version 3"));
  EXPECT_THAT(refusal(event_with("\1\0\0\0\2\0\0\0\xff\xff\xff\xff"sv).get()),
              HasSubstr("4294967295 channels"));
  EXPECT_EQ(refusal(own(gst_event_new_eos()).get()), "");
}

TEST(ChannelTable, GoesFromCThroughAnEventAndBack) {
  GstDspChannel channels[2];
  for (GstDspChannel& channel : channels) gst_dsp_channel_init(&channel);
  channels[0] = {.name = "tip",
                 .kind = GST_DSP_CHANNEL_ANALOG,
                 .gain = 0.195,
                 .offset = 3,
                 .unit = "uV",
                 .has_position = TRUE,
                 .x = 1,
                 .y = 2,
                 .z = 4,
                 .has_group = TRUE,
                 .group = 5,
                 .delay = 1e-5};
  g_autoptr(GstDspChannelTable) made =
      gst_dsp_channel_table_new(GST_AUDIO_FORMAT_S16LE, channels, 2, nullptr);
  const auto event = own(gst_dsp_channel_table_to_event(made));
  EXPECT_TRUE(GST_EVENT_IS_STICKY(event.get()));
  EXPECT_THAT(
      parse_table_event(event.get()).channels,
      ElementsAre(Channel{"tip", ChannelKind::analog, 0.195, 3, "uV", Position{1, 2, 4}, 5, 1e-5, false},
                  Channel{.name = "1"}));

  g_autoptr(GstDspChannelTable) read = gst_dsp_channel_table_from_event(event.get(), nullptr);
  ASSERT_EQ(gst_dsp_channel_table_get_n_channels(read), 2);
  for (guint index = 0; index < 2; ++index)
    ASSERT_TRUE(gst_dsp_channel_table_get_channel(read, index, &channels[index]));
  EXPECT_FALSE(gst_dsp_channel_table_get_channel(read, 2, channels));
  g_autoptr(GstDspChannelTable) again =
      gst_dsp_channel_table_new(GST_AUDIO_FORMAT_S16LE, channels, 2, nullptr);
  EXPECT_EQ(parse_table_event(own(gst_dsp_channel_table_to_event(again)).get()).channels,
            parse_table_event(event.get()).channels);
}

TEST(ChannelTable, RefusesImpossibleValuesFromC) {
  const auto error_for = [](GstAudioFormat format, double gain, guint count) {
    const GstDspChannel channel{.gain = gain};
    GError* error = nullptr;
    EXPECT_EQ(gst_dsp_channel_table_new(format, &channel, count, &error), nullptr);
    return std::string(error ? own(error)->message : "");
  };
  EXPECT_THAT(error_for(GST_AUDIO_FORMAT_S16BE, 1, 1), HasSubstr("S16BE"));
  EXPECT_THAT(error_for(GST_AUDIO_FORMAT_S16LE, NAN, 1), HasSubstr("nan"));
  EXPECT_THAT(error_for(GST_AUDIO_FORMAT_S16LE, 1, 0), HasSubstr("0 channels"));
}

class Tables : public OnEachContext {
 protected:
  /// One frame of two S16 channels, under a table with these gains.
  static void push(Harness& harness, const std::vector<double>& gains) {
    ChannelTable table;
    for (const double gain : gains) table.push_back({.gain = gain});
    harness.announce("audio/x-raw,format=S16LE,layout=interleaved,channels=2,rate=100");
    if (!table.empty()) harness.push(new_table_event(SampleFormat::s16, table));
    harness.push(buffer_of(std::vector<std::int16_t>{16384, -8192}));
  }
};
DSP_ON_EACH_BACKEND(Tables);

TEST_P(Tables, MayChangeInMidStreamAndEndWithTheirStream) {
  Harness harness("dspupload", context());
  push(harness, {1, 2});
  push(harness, {0.25, 0.5});
  EXPECT_THAT(harness.output().values<float>(), ElementsAre(16384, -16384, 4096, -4096));
  harness.push(own(gst_event_new_stream_start("another")));
  push(harness, {});
  EXPECT_THAT(harness.output().values<float>(), ElementsAre(0.5, -0.25));
}

TEST_P(Tables, AreIgnoredWithAWarningIfTheyDisagreeWithTheCaps) {
  Harness harness("dspupload", context());
  push(harness, {1, 2, 3});
  EXPECT_THAT(harness.output().values<float>(), ElementsAre(0.5, -0.25));
  EXPECT_THAT(harness.bus().warnings(), ElementsAre(HasSubstr("it has 3 channels and the stream 2")));
}

TEST_P(Tables, StayTrueThroughAStockConverter) {
  for (const char* format : {"F32LE", "U16LE", "S32LE"}) {
    Harness harness(fmt::format("audioconvert dithering=none ! audio/x-raw,format={} ! dspupload", format),
                    context());
    push(harness, {1, 2});
    EXPECT_THAT(harness.output().values<float>(), ElementsAre(16384, -16384)) << format;
  }
}

TEST_P(Tables, BringThePhysicalValuesBackAfterADownloadAsIntegers) {
  Harness stored("dspupload ! dspdownload format=S16LE", context());
  push(stored, {0.195, 2});
  EXPECT_THAT(stored.output().values<std::int16_t>(), ElementsAre(16384, -8192));

  Harness back("dspdownload format=S24LE gain=0.125 ! dspupload", context());
  push(back, {0.25, 2});
  EXPECT_THAT(back.output().values<float>(), ElementsAre(FloatEq(4096), FloatEq(-16384)));
}

TEST_P(Tables, ADownloadRoundsClipsAndCounts) {
  Harness harness("dspdownload name=it format=S16LE gain=1", context());
  harness.announce("audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate=100");
  harness.push(buffer_of(std::vector<float>{11.98F, -11.98F, 0.6F, -0.6F, 65535, -40000}));
  EXPECT_THAT(harness.end().values<std::int16_t>(), ElementsAre(12, -12, 1, -1, 32767, -32768));
  EXPECT_THAT(harness.bus().warnings(), ElementsAre(testing::StartsWith("it: 2 samples")));
}

}  // namespace
}  // namespace dsp::gst::test
