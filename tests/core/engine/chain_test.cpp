// Chains with no GStreamer in the program. tests/gst/conformance/chain_test.cpp compares them with pipelines.
#include "core/engine/chain.h"

#include "tests/core/device/on_each_backend.h"
#include "tests/core/engine/results.h"
#include "tests/core/io/scratch.h"

namespace dsp {
namespace {

using test::bytes_of;
using test::refuses;
using testing::ElementsAre;
using testing::Pair;
using testing::StartsWith;

/// Two channels of int16 at 1000 Hz, with half a microvolt a count.
class AChain : public OnEachBackend {
 protected:
  Chain& start(const std::vector<StageSpec>& stages) {
    const Logger logger{.warn = [this](const std::string& words) { warnings.push_back(words); }};
    chain_.emplace(stages, stream(), logger, results.emplace(stream()));
    chain_->configure(
        {{Rate(1000, 1), {{.name = "a", .gain = 0.5}, {.name = "b", .gain = 0.5}}}, SampleFormat::s16});
    return *chain_;
  }
  Chain& start(std::string_view line) { return start(parse_launch_line(line)); }

  void push(std::int64_t first_frame, const std::vector<std::int16_t>& counts) {
    chain_->push({.first_frame = first_frame, .borrowed = std::as_bytes(std::span(counts))});
  }
  const std::string& finish() {
    chain_->end_segment(Ending::end_of_stream);
    return results->bytes;
  }

  std::optional<test::Results> results;
  std::vector<std::string> warnings;

 private:
  std::optional<Chain> chain_;
};
DSP_ON_EACH_BACKEND(AChain);

TEST_P(AChain, ConvertsCountsAndRunsItsStagesInOrder) {
  start(
      "dspchannels gain=2 ! dspmath offset=1 ! dspmix montage=bipolar ! dspmath factor=10 ! dspdownload "
      "format=S32LE gain=4");
  push(0, {5, 3, -1, 6});
  EXPECT_EQ(finish(), bytes_of<std::int32_t>({10, -35}));
  EXPECT_EQ(results->format.signal.table.at(0).name, "a-b");
}

TEST_P(AChain, DrainsAtAGapAndWarnsOfIt) {
  start("dspmedian width-frames=3 edge=nearest");
  push(10, {2, 0, 40, 0, 6, 0});
  push(20, {100, 0, 102, 0});
  EXPECT_EQ(finish(), bytes_of<float>({1, 0, 3, 0, 3, 0, 50, 0, 51, 0}));
  EXPECT_THAT(results->segments, ElementsAre(Pair(10, 13), Pair(20, 22)));
  EXPECT_THAT(warnings, ElementsAre(StartsWith("dspmedian0: 7 frames are missing from frame 13 on")));
}

TEST_P(AChain, DropsWhatItHoldsAtAFlush) {
  Chain& chain = start("dspupload ! dspblock block-frames=2");
  push(0, {2, 4});
  chain.flush();
  push(50, {6, 8});
  EXPECT_EQ(finish(), bytes_of<float>({3, 4}));
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_P(AChain, TakesAChangeAtTheNextBlockAndSurvivesABadOne) {
  Chain& chain = start("dspmath name=gain operation=clamp maximum=100");
  push(0, {2, 4});
  chain.set("gain", "factor", 3.0);
  push(1, {2, 4});
  chain.set("gain", "minimum", 200.0);
  push(2, {2, 4});
  EXPECT_EQ(finish(), bytes_of<float>({1, 2, 3, 6, 3, 6}));
  EXPECT_THAT(warnings,
              ElementsAre(StartsWith("gain: minimum=200 is above maximum=100; the settings from before")));
  EXPECT_THAT([&] { chain.set("gain", "operation", 0.0); }, refuses("gain: operation cannot change"));
  EXPECT_THAT([&] { chain.set("loss", "factor", 1.0); }, refuses("no stage named loss"));
}

TEST_P(AChain, AddsTheLatenciesOfItsStagesAtTheirOwnRates) {
  // 4 frames at 1000 Hz, and then 3 at 500 Hz.
  EXPECT_DOUBLE_EQ(
      start("dspmedian width-frames=9 ! dspresample down=2 anti-alias=false ! dspblock block-frames=4")
          .latency_s(),
      0.01);
}

TEST_P(AChain, TakesAnArrayInMemoryInPlaceOfAFile) {
  const auto with_matrix = [](Array matrix) {
    auto stages = parse_launch_line("dspmix");
    stages.front().set("matrix-file", std::make_shared<const Array>(std::move(matrix)));
    return stages;
  };
  start(with_matrix({{1, 2}, {1, 10}}));
  push(0, {2, 4});
  EXPECT_EQ(finish(), bytes_of<float>({21}));
  EXPECT_THAT([&] { start(with_matrix({{1, 3}, {1, 2, 3}})); },
              refuses("dspmix0: matrix-file=(array) is 1 x 3"));
  EXPECT_THAT([&] { start(with_matrix({{2, 2}, {1, 2}})); }, refuses("has the shape 2 x 2, but 2 numbers"));
  EXPECT_THAT([&] { start(with_matrix({{1, 2}, {1, NAN}})); }, refuses("all must be finite"));
}

TEST_P(AChain, NamesOnlyTheStageThatFails) {
  const auto fails_with = [](const char* start_of_message) {
    return testing::ThrowsMessage<Error>(StartsWith(start_of_message));
  };
  EXPECT_THAT([&] { start("dspupload ! dspiir lowpass=600"); },
              fails_with("dspiir0: lowpass=600 is not below"));
  EXPECT_THAT([&] { start("dspcrossings ! dspiir lowpass=60"); }, fails_with("dspiir0: it takes a signal"));
  EXPECT_THAT([&] { start("dspupload ! dspbin"); }, fails_with("dspbin0: it takes events"));
  start("dspupload");
  EXPECT_THAT([&] { push(0, {1, 2, 3}); }, fails_with("dspupload0: 6 bytes are not whole frames"));
}

}  // namespace
}  // namespace dsp
