#include "core/io/writer.h"

#include "core/io/formats/wav_writer.h"
#include "core/io/open_recording.h"
#include "core/signal/events.h"
#include "tests/core/io/scratch.h"

namespace dsp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Writers : public testing::Test {
 protected:
  std::unique_ptr<Writer> signal_to(const std::string& name, SampleFormat format = SampleFormat::s16) {
    return open_signal_writer({"location", scratch / name}, {Rate(), ChannelTable(2)}, format);
  }
  std::unique_ptr<Writer> events_to(const std::string& name, const std::string& more_fields = "") {
    return open_event_writer(
        {"location", scratch / name}, EventLayout(std::string(event_fields) + more_fields),
        {Rate(3000039, 100), ChannelTable(1)},
        {.logger = {.warn = [&](const std::string& text) { warnings.push_back(text); }}});
  }
  static void put(Writer& writer, const std::string& bytes) { writer.write(std::as_bytes(std::span(bytes))); }

  Scratch scratch;
  std::vector<std::string> warnings;
  const std::string two_events = bytes_of<Event>({{0, 3, -5.25}, {10800140400, 383, 0.1F}});
};

TEST_F(Writers, TheNpyFileIsValidAfterEveryWrite) {
  const auto writer = signal_to("a.npy");
  EXPECT_EQ(scratch.read("a.npy"), npy("'<i2'", "(0, 2)", ""));
  put(*writer, "aabb");
  EXPECT_EQ(scratch.read("a.npy"), npy("'<i2'", "(1, 2)", "aabb"));
  put(*writer, std::string(4000, 'c'));
  EXPECT_EQ(scratch.read("a.npy"), npy("'<i2'", "(1001, 2)", "aabb" + std::string(4000, 'c')));
}

TEST_F(Writers, AFullDiskIsAnErrorAndLeavesTrueFiles) {
  const auto signal = signal_to("a.npy"), events = events_to("a.csv");
  put(*signal, "aabb");
  {
    const FullDisk full(150);
    EXPECT_THROW(put(*signal, std::string(400, 'c')), Error);
    EXPECT_THROW(put(*events, two_events + two_events + two_events + two_events), Error);
  }
  {
    const FullDisk full(10);
    EXPECT_THROW(signal_to("b.npy"), Error);
  }
  EXPECT_EQ(scratch.read("a.npy"), npy("'<i2'", "(1, 2)", "aabb"));
  EXPECT_EQ(scratch.read("a.csv"), "frame,time,channel,amplitude\n");
  EXPECT_FALSE(std::filesystem::exists(scratch / "b.npy"));
}

TEST_F(Writers, AWavHeaderTurnsIntoRf64InPlaceBeyond4GiB) {
  const Signal signal{Rate(30000, 1), ChannelTable(2)};
  constexpr std::uint64_t frames = 3'000'000'000;
  const std::string header = wav_header(signal, SampleFormat::s16, frames, false);
  EXPECT_EQ(header.size(), wav_header(signal, SampleFormat::s16, 0, false).size());
  EXPECT_EQ(header.substr(0, 44),
            "RF64\xFF\xFF\xFF\xFFWAVEds64" + bytes_of<std::uint32_t>({28}) +
                bytes_of<std::uint64_t>({header.size() - 8 + 4 * frames, 4 * frames, frames}));
  std::filesystem::resize_file(scratch.write("a.wav", header), header.size() + 4 * frames);
  EXPECT_EQ(open_recording(scratch / "a.wav", {}, {})->frames(), frames);
}

TEST_F(Writers, CsvTimesFollowTheExactRate) {
  put(*events_to("a.CSV"), two_events);
  EXPECT_EQ(scratch.read("a.CSV"),
            "frame,time,channel,amplitude\n0,0.000000000,3,-5.25\n10800140400,360000.000000000,383,0.1\n");
}

TEST_F(Writers, CsvHasNoCapOnEventsInABlock) {
  put(*events_to("a.csv"), bytes_of(std::vector<Event>(50000, {30000, 1, 2})));
  std::string expected = "frame,time,channel,amplitude\n";
  for (int line = 0; line < 50000; ++line) expected += "30000,0.999987000,1,2\n";
  EXPECT_TRUE(scratch.read("a.csv") == expected);
}

TEST_F(Writers, FurtherFieldsFollowTheLayout) {
  const std::string record = two_events.substr(0, 16) + "\xFF" + "abcd" + bytes_of<double>({1.5});
  const std::string fields = ",kind:|i1,waveform:|u1[2x2],x:<f8";
  put(*events_to("a.csv", fields), record);
  EXPECT_EQ(scratch.read("a.csv"), "frame,time,channel,amplitude,kind,x\n0,0.000000000,3,-5.25,-1,1.5\n");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("waveform")));
  put(*events_to("a.npy", fields), record);
  EXPECT_EQ(scratch.read("a.npy"),
            npy("[('frame', '<i8'), ('channel', '<i4'), ('amplitude', '<f4'), ('kind', '|i1'), "
                "('waveform', '|u1', (2, 2,)), ('x', '<f8')]",
                "(1,)", record, "False", 256));
}

TEST_F(Writers, AFullListOfFaultsGivesAWarningKeepsRoomForLostSamplesAndCanBeRead) {
  constexpr int room = (1 << 20) / 8 * 7;
  const WriterContext context{.logger = {.warn = [&](const std::string& text) { warnings.push_back(text); }}};
  const auto writer = open_signal_writer({"location", scratch / "a.npy"}, {Rate(2, 1), ChannelTable(2)},
                                         SampleFormat::s16, context);
  std::vector<Fault> spans;
  for (int second = 0; second < room + 5; ++second)
    spans.push_back({Fault::Kind::flat, 0, second + 0.0, second + 0.5});
  context.notes->list(spans);
  context.notes->add({2, {{Fault::Kind::held, 1, 0, 1}}});
  writer->announce({0, 2 * room});
  put(*writer, std::string(std::size_t{8} * room, 'a'));
  writer->close();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(fmt::format("from {}.000 s on", room))));
  EXPECT_EQ(open_recording(scratch / "a.npy", {}, {})->metadata()->losses.size(), room + 1);
}

TEST_F(Writers, WhatCannotBeWrittenIsRefusedBeforeAFileExists) {
  EXPECT_THAT([&] { signal_to("a.txt"); }, refuses("must end in .npy"));
  EXPECT_THAT([&] { signal_to("a.npy", SampleFormat::s24); }, refuses("format=S24LE"));
  EXPECT_THAT([&] { events_to("a.txt"); }, refuses("must end in .csv, .npy, .sorting or .phy"));
  for (const char* more : {",x", ",x:>f4", ",x y:<f4", ",frame:<i8", ",x:<f4[0]", ",x:<f4[99999x99999]"}) {
    EXPECT_THAT([&] { events_to("a.npy", more); }, refuses("is not a layout")) << more;
  }
  EXPECT_THAT(scratch.names(), testing::IsEmpty());
}

}  // namespace
}  // namespace dsp::test
