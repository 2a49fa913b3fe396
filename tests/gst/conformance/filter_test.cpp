// Conformance tests for every element that has an input and an output, whatever it computes.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/gst/conformance/cases.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/length.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class EveryFilter : public Conformance {
 protected:
  Recording plain_run(const TestSignal& input, std::int64_t block_frames = 500) {
    Harness harness(it(), context());
    return harness.run(input, block_frames);
  }

  /// Thousands of tiny blocks take a second on a GPU that the CPU emulates.
  static bool spares_tiny_blocks() {
    return OnEachBackend::shared_device(backend()).info().is_software && !is_full_run();
  }

  TestSignal input_;
};
DSP_FOR_EACH_CASE(EveryFilter, Role::filter);

TEST_P(EveryFilter, GivesEachFrameOnceAndSaysNothing) {
  Harness harness(it(), context());
  EXPECT_THAT(harness.run(input_).runs(), ElementsAre(frames()));
  EXPECT_TRUE(harness.output().has_ended);
  EXPECT_THAT(harness.bus().warnings(), IsEmpty());
  EXPECT_THAT(harness.bus().errors(), IsEmpty());
}

TEST_P(EveryFilter, DoesNotDependOnBlockSize) {
  const Recording whole = plain_run(input_, all);
  EXPECT_TRUE(agree(plain_run(input_, 37), whole));
  if (spares_tiny_blocks()) return;
  EXPECT_TRUE(agree(plain_run(input_, 1), whole));
}

TEST_P(EveryFilter, AgreesWithTheCpu) {
  if (backend() == Backend::cpu || !test_case().has_unique_result)
    GTEST_SKIP() << "there is nothing to compare";
  const auto cpu = new_context(OnEachBackend::shared_device(Backend::cpu).shared_from_this());
  EXPECT_TRUE(agree(plain_run(input_), Harness(it(), cpu.get()).run(input_)));
}

TEST_P(EveryFilter, GivesTheSameBytesTwice) {
  EXPECT_TRUE(plain_run(input_).bytes() == plain_run(input_).bytes());
}

TEST_P(EveryFilter, CountsFramesWhereBuffersCutThemAndOffsetsAreBytes) {
  Harness harness(it(), context());
  harness.announce(input_);
  constexpr std::size_t size = 4099;
  for (std::size_t start = 0; start < input_.bytes().size(); start += size) {
    auto buffer = buffer_of(input_.bytes().substr(start, size));
    buffer->offset = start;
    buffer->offset_end = start + gst_buffer_get_size(buffer.get());
    ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  }
  EXPECT_TRUE(agree(harness.end(), plain_run(input_)));
  EXPECT_THAT(harness.bus().warnings(), IsEmpty());
}

TEST_P(EveryFilter, StampsByTheIndexAndTheExactRateBeyond32Bits) {
  constexpr std::int64_t start = std::int64_t{1} << 33;
  Harness harness(it(), context());
  harness.announce(input_);
  harness.push(input_, {0, all}, 700, start);
  const Recording& output = harness.end();
  EXPECT_THAT(output.runs(), ElementsAre(frames(start, start + all)));
  const Rate rate(3000039 * test_case().up, 100 * test_case().down);
  EXPECT_THAT(output.caps,
              HasSubstr(fmt::format("exact-rate=(fraction){}/{}", rate.numerator(), rate.denominator())));
  for (const Piece& piece : output.pieces) {
    const auto time_of = [&](std::int64_t frame) {
      return std::llround(frame * 1e9L * rate.denominator() / rate.numerator());
    };
    EXPECT_EQ(piece.time, time_of(piece.first_frame));
    EXPECT_EQ(piece.time + piece.duration, time_of(piece.end_frame));
    EXPECT_EQ(piece.is_discont, &piece == output.pieces.data());
  }
}

TEST_P(EveryFilter, HandsOnATableAndTheDigitalWord) {
  // Blocks of this size begin at both values of the word.
  const Recording output = plain_run(input_, 370);
  ASSERT_TRUE(output.table);
  const auto sent = input_.signal.table, got = output.table->channels;
  if (test_case().channels != 0) {
    ASSERT_EQ(got.size(), test_case().channels);
  } else {
    ASSERT_TRUE(std::ranges::equal(got, sent, [](const Channel& a, const Channel& b) {
      return a.name == b.name && a.kind == b.kind && a.position == b.position;
    }));
  }
  if (output.holds_events()) {
    for (const Event& event : output.events()) EXPECT_LT(event.channel, sent.size() - 1);
    return;
  }
  const auto samples = output.values<float>();
  ASSERT_EQ(samples.size(), frames().second * got.size());
  const auto word = std::ranges::find(got, ChannelKind::digital, &Channel::kind);
  if (word == got.end()) return;
  for (std::int64_t frame = 0; frame < frames().second; ++frame) {
    ASSERT_EQ(samples[frame * got.size() + (word - got.begin())],
              input_.at(frame * test_case().down / test_case().up, sent.size() - 1));
  }
}

TEST_P(EveryFilter, AnnouncesAStreamOfNoFrames) {
  Harness harness(it(), context());
  harness.announce(input_);
  const Recording& output = harness.end();
  EXPECT_THAT(output.caps,
              HasSubstr(fmt::format("channels=(int){},", test_case().channels ? test_case().channels : 6)));
  EXPECT_TRUE(output.table && output.has_ended);
  EXPECT_THAT(output.runs(), IsEmpty());
  EXPECT_THAT(harness.bus().errors(), IsEmpty());
}

TEST_P(EveryFilter, DrainsAStreamShorterThanItsLookAhead) {
  for (const std::int64_t more : {0, 4}) {
    const std::int64_t length = test_case().window + more;
    Harness harness(it(), context());
    harness.announce(input_);
    harness.push(input_, {0, length}, length);
    EXPECT_THAT(harness.end().runs(), ElementsAre(frames(0, length)));
  }
}

TEST_P(EveryFilter, HoldsTheLastValueForNanAndInfinityAndCountsThem) {
  TestSignal damaged;
  // After any calibration, which would leave these frames out.
  damaged.at(1200, 1) = NAN;
  damaged.at(1201, 2) = -INFINITY;
  input_.at(1200, 1) = input_.at(1199, 1);
  input_.at(1201, 2) = input_.at(1200, 2);
  Harness harness(it(), context());
  EXPECT_TRUE(agree(harness.run(damaged), plain_run(input_)));
  EXPECT_THAT(harness.bus().warnings(), ElementsAre(StartsWith("it: 2 samples")));
}

/// The frames from 1000 to 1500 come after any calibration, and so must leave no trace beyond a gap or a
/// flush. They rise slowly, since a jump would be reported as a fault.
TestSignal with_other_middle() {
  TestSignal other;
  for (std::int64_t frame = 1000; frame < 1500; ++frame)
    other.at(frame, 0) += 2.0F * static_cast<float>(frame - 1000);
  return other;
}

TEST_P(EveryFilter, DrainsRestartsAndWarnsAtAGap) {
  const auto across_gap = [&](const TestSignal& input) {
    Harness harness(it(), context());
    harness.announce(input);
    harness.push(input, {0, 1500}, 500);
    harness.push(input, {2000, all}, 500);
    EXPECT_THAT(harness.end().runs(), ElementsAre(frames(0, 1500), frames(2000, all)));
    EXPECT_THAT(harness.bus().warnings(), ElementsAre(HasSubstr("500 frames are missing from frame 1500")));
    // Of events, the first buffer may still be empty.
    const auto& pieces = harness.output().pieces;
    const auto first = std::ranges::find(pieces, test_case().output_from(2000), &Piece::first_frame);
    EXPECT_TRUE(first != pieces.end() && first->is_discont);
    return harness.output().after(test_case().output_from(2000));
  };
  EXPECT_TRUE(agree(across_gap(with_other_middle()), across_gap(input_)));
}

TEST_P(EveryFilter, ForgetsWhatItHeldAtAFlushButNotWhatItLearned) {
  Harness gapped(it(), context());
  gapped.announce(input_);
  gapped.push(input_, {0, 1500}, 500);
  gapped.push(input_, {2000, all}, 500);

  Harness flushed(it(), context());
  flushed.announce(input_);
  flushed.push(with_other_middle(), {0, 1500}, 500);
  flushed.flush();
  flushed.push(input_, {2000, all}, 500);
  EXPECT_TRUE(agree(flushed.end(), gapped.end().after(test_case().output_from(2000))));
  EXPECT_THAT(flushed.bus().warnings(), IsEmpty());
}

TEST_P(EveryFilter, RunsAgainAfterItsEndAndAFlush) {
  Harness harness(it(), context());
  const Recording first = harness.run(input_);
  harness.flush();
  EXPECT_TRUE(agree(harness.run(input_), first));
}

TEST_P(EveryFilter, DrainsAndStartsAfreshAtNewCaps) {
  const TestSignal second(test_case().is_tied_to_shape ? 6 : 9, {25000, 1});
  const std::string line = it() + (test_case().takes_markers ? " times=0.08,0.15" : "");
  Harness harness(line, context());
  harness.announce(input_);
  harness.push(input_, {0, all}, 500);
  harness.announce(second);
  EXPECT_THAT(harness.output().runs(), ElementsAre(frames()));
  harness.push(second, {0, all}, 500, all);

  Harness fresh(line, context());
  fresh.announce(second);
  fresh.push(second, {0, all}, 500, all);
  EXPECT_TRUE(agree(harness.end().after(test_case().output_from(all)), fresh.end()));
  EXPECT_EQ(harness.output().caps, fresh.output().caps);
  EXPECT_EQ(harness.output().table->channels, fresh.output().table->channels);
  EXPECT_THAT(harness.bus().warnings(), IsEmpty());
}

TEST_P(EveryFilter, IsNotDisturbedByTheSameCapsAndTableAgain) {
  Harness harness(it(), context());
  harness.announce(input_);
  harness.push(input_, {0, 1500}, 500);
  harness.announce(input_);
  harness.push(input_, {1500, all}, 500);
  EXPECT_TRUE(agree(harness.end(), plain_run(input_)));
}

TEST_P(EveryFilter, TrailsALiveInputByNoMoreThanTheLatencyItReports) {
  if (spares_tiny_blocks()) GTEST_SKIP() << "it is slow, and runs with tests/run --full";
  Harness harness(it(), context());
  gst_harness_set_live(harness.get(), TRUE);
  gst_harness_set_upstream_latency(harness.get(), GST_SECOND);
  harness.announce(input_);
  const GstClockTime latency = gst_harness_query_latency(harness.get()) - GST_SECOND;
  EXPECT_EQ(harness.bus().count(GST_MESSAGE_LATENCY), latency > 0 ? 1 : 0);

  harness.push(input_, {0, 900}, 30);
  for (std::int64_t end = 903; end <= 1500; end += 3) {
    harness.push(input_, {end - 3, end}, 3);
    // The sorter calibrates on another thread.
    if (test_case().finds_nothing() && harness.output().pieces.back().end_frame == 0)
      g_usleep(G_USEC_PER_SEC / 10);
  }
  std::int64_t longest = 0;
  for (std::int64_t end = 1503; end <= all; end += 3) {
    harness.push(input_, {end - 3, end}, 3);
    ASSERT_THAT(harness.output().pieces, testing::Not(IsEmpty()));
    const std::int64_t next = harness.output().pieces.back().end_frame;
    longest = std::max(longest, end - next * test_case().down / test_case().up);
  }
  const std::int64_t reported = std::llround(static_cast<double>(latency) * 1e-9 * input_.signal.rate.hz());
  EXPECT_LE(longest, reported);
  EXPECT_GE(longest + 3, reported) << "it reports more than it needs";
}

TEST_P(EveryFilter, AllocatesNothingOnceWarm) {
  // A device of its own, since memory that other tests left behind would hide an allocation.
  const auto fresh = new_context(open_device({backend()}));
  Harness harness(it(), fresh.get());
  harness.announce(input_);
  const auto push_rounds = [&](int first, int end) {
    for (int round = first; round < end; ++round) harness.push(input_, {0, all}, 500, round * all);
    return count_of(fresh.get(), "allocations");
  };
  // The sorter works in batches of ten rounds.
  const int warm_up = test_case().finds_nothing() ? 40 : 8;
  const std::uint64_t warm = push_rounds(0, warm_up);
  EXPECT_EQ(push_rounds(warm_up, 3 * warm_up), warm);
}

TEST_P(EveryFilter, RefusesTooManyChannelsByName) {
  Harness harness(it(), context());
  harness.announce("audio/x-raw,format=S16LE,layout=interleaved,channels=65537,rate=30000");
  EXPECT_EQ(harness.push(buffer_of(std::vector<std::int16_t>(65537))), GST_FLOW_ERROR);
  EXPECT_THAT(harness.bus().errors(), Contains(AllOf(StartsWith("it: 65537 channels"), HasSubstr("65536"))));
}

}  // namespace
}  // namespace dsp::gst::test
