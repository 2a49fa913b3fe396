// Checks that indices and timestamps stay exact, and that memory does not grow, however long a stream runs.
#include <gmock/gmock.h>
#include <malloc.h>

#include <fstream>

#include "tests/gst/harness/in_folder.h"
#include "tests/gst/harness/length.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAreArray;
using testing::IsEmpty;

/// Follows the buffers into a sink, and keeps nothing of them but the frames of events.
class Ledger {
 public:
  Ledger(GstElement* sink, Rate rate, bool keeps_events = false) : rate_(rate), keeps_events_(keeps_events) {
    const GstPadProbeCallback watch = [](GstPad*, GstPadProbeInfo* passing, gpointer self) {
      static_cast<Ledger*>(self)->enter(GST_BUFFER(passing->data));
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(own(gst_element_get_static_pad(sink, "sink")).get(), GST_PAD_PROBE_TYPE_BUFFER, watch,
                      this, nullptr);
  }

  std::int64_t first_frame = -1, end_frame = -1, jumps = 0;
  /// The time of frame 0 by the first buffer, and how far any other strays from that.
  long double origin_ns = 0, drift_ns = 0;
  std::vector<std::int64_t> event_frames;
  std::function<void()> on_buffer = [] {};

 private:
  void enter(GstBuffer* buffer) {
    const auto first = static_cast<std::int64_t>(buffer->offset);
    if (buffer->offset == buffer->offset_end) return;
    const long double origin = buffer->pts - 1e9L * first * rate_.denominator() / rate_.numerator();
    if (first_frame < 0) {
      end_frame = first_frame = first;
      origin_ns = origin;
    }
    jumps += first == end_frame ? 0 : 1;
    end_frame = static_cast<std::int64_t>(buffer->offset_end);
    drift_ns = std::max(drift_ns, std::abs(origin - origin_ns));
    for (gsize place = 0; keeps_events_ && place < gst_buffer_get_size(buffer); place += sizeof(Event))
      gst_buffer_extract(buffer, place, &event_frames.emplace_back(), sizeof(std::int64_t));
    on_buffer();
  }

  Rate rate_;
  bool keeps_events_;
};

class ALongStream : public InFolder {};
DSP_ON_EACH_BACKEND(ALongStream);

TEST_P(ALongStream, CountsPastTwoToThe32Frames) {
  constexpr std::int64_t wrap = std::int64_t{1} << 32, frames = wrap + 120'000, step = 8;
  const std::int64_t start_s = device().info().is_software ? 143'160 : short_or_long(143'160, 0);
  std::vector<std::int64_t> pulses, slow_pulses;
  std::ofstream file(scratch / "sparse.dat", std::ios::binary);
  for (const std::int64_t frame : {std::int64_t{800}, wrap / 2, wrap - 800, wrap, wrap + 80'000}) {
    file.seekp(frame) << std::string(step, 100);
    if (frame < start_s * 30001) continue;
    pulses.push_back(frame);
    slow_pulses.push_back(frame / step);
  }
  file.close();
  std::filesystem::resize_file(scratch / "sparse.dat", frames);

  const std::string line = fmt::format(
      "dspfilesrc location={} format=S8 channels=1 rate=30000.39 start={} ! dspupload ! tee name=t "
      "t. ! dspfir lowpass=10000 taps=5 zero-phase=true ! dspcrossings level=50 ! fakesink name=fast "
      "async=false "
      "t. ! dspresample down=8 ! dspcrossings level=50 ! fakesink name=resampled async=false "
      "t. ! dspstats measure=max window=0.000267 ! dspcrossings level=50 ! fakesink name=measured "
      "async=false",
      (scratch / "sparse.dat").string(), start_s);
  Pipeline pipeline(line, context());
  const Ledger fast(pipeline["fast"], {3000039, 100}, true),
      resampled(pipeline["resampled"], {3000039, 800}, true),
      measured(pipeline["measured"], {3000039, 800}, true);
  ASSERT_TRUE(pipeline.play(std::chrono::hours(1)));

  for (const Ledger* ledger : {&fast, &resampled, &measured}) {
    EXPECT_THAT(ledger->event_frames, ElementsAreArray(ledger == &fast ? pulses : slow_pulses));
    EXPECT_EQ(ledger->end_frame, ledger == &fast ? frames : frames / step);
    EXPECT_EQ(ledger->jumps, 0);
    EXPECT_LE(std::abs(ledger->origin_ns) + ledger->drift_ns, 2);
  }
}

struct Holdings {
  explicit Holdings(GstDspContext* context)
      : heap_bytes(mallinfo2().uordblks + mallinfo2().hblkhd),
        descriptors(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})),
        allocations(count_of(context, "allocations")) {}
  std::size_t heap_bytes;
  std::ptrdiff_t descriptors;
  std::uint64_t allocations;
};

TEST_P(ALongStream, ThatIsLiveLosesNoFrameAndHoldsNoMoreAtItsEndThanEarlyOn) {
  const bool is_slow = device().info().is_software;
  const int seconds = is_slow ? 1 : short_or_long(2, 1200);
  const std::int64_t frames = std::llround(seconds * 30000.39);
  const std::string line = fmt::format(
      "dsptestsrc channels={} rate=30000.39 is-live=true duration={} max-lag=1000 ! dspphaseshift "
      "! dspiir highpass=300 lowpass=6000 ! dspreference ! tee name=t  t. ! fakesink name=signal async=false "
      "t. ! dspwhiten neighbours=32 calibration=0.1 ! dspdetect calibration=0.1 ! fakesink name=events "
      "async=false",
      is_slow ? 32 : 384, seconds);
  Pipeline pipeline(line, context());
  Ledger signal(pipeline["signal"], {3000039, 100}), events(pipeline["events"], {3000039, 100});
  std::optional<Holdings> early, late;
  signal.on_buffer = [&] {
    if (!early && signal.end_frame > std::min<std::int64_t>(frames / 2, 300'000)) early.emplace(context());
    if (!late && signal.end_frame > frames - 300) late.emplace(context());
  };
  ASSERT_TRUE(pipeline.play(patience + std::chrono::seconds(2 * seconds)));

  EXPECT_THAT(pipeline.bus().warnings(), IsEmpty());
  EXPECT_EQ(signal.first_frame, 0);
  // Whitening and the detector each drop the tenth of a second that they learn from.
  EXPECT_EQ(events.first_frame, 6000);
  for (const Ledger* ledger : {&signal, &events}) {
    EXPECT_EQ(ledger->end_frame, frames);
    EXPECT_EQ(ledger->jumps, 0);
    EXPECT_LE(ledger->drift_ns, 1);
  }
  fmt::print("The heap went from {} to {} bytes\n", early.value().heap_bytes, late.value().heap_bytes);
  // A single byte a block would be more, in the long form.
  EXPECT_LT(late->heap_bytes, early->heap_bytes + 1'000'000);
  EXPECT_EQ(late->descriptors, early->descriptors);
  EXPECT_EQ(late->allocations, early->allocations);
}

}  // namespace
}  // namespace dsp::gst::test
