// Measures latency. It pushes a block of 1 ms into an appsrc every millisecond, and times each block until
// its result reaches an appsink's callback.
//
//   bench-latency CHANNELS SECONDS STAGES
//
// It prints the device, the look-ahead of the stages in seconds, the number of events, and then two times
// for each block: from its push, and from the moment when it left the appsrc.
#include <fmt/format.h>
#include <gst/app/app.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>
#include <vector>

#include "core/io/simulate/synthetic.h"
#include "core/signal/events.h"
#include "gst/dsp/dsp.h"
#include "gst/dsp/table_event.h"

namespace {

using namespace dsp;
using namespace dsp::gst;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t block_frames = 30, distinct_blocks = 1000;
/// These come first, for the stages to learn from, and are not timed.
constexpr std::int64_t first_blocks = 1000;

/// The pipeline has one thread, so what reaches the sink stems from the block that last left the source.
struct Arrivals {
  std::atomic<std::int64_t> block = -1, last_arrived = -1;
  Clock::time_point departure;
  std::vector<Clock::time_point> times;
  std::vector<std::chrono::duration<double>> work;
  std::size_t event_bytes = 0;
};

GstPadProbeReturn note_departure(GstPad* /*pad*/, GstPadProbeInfo* /*passing*/, gpointer data) {
  auto& arrivals = *static_cast<Arrivals*>(data);
  arrivals.departure = Clock::now();
  ++arrivals.block;
  return GST_PAD_PROBE_OK;
}

GstFlowReturn note_arrival(GstAppSink* sink, gpointer data) {
  auto& arrivals = *static_cast<Arrivals*>(data);
  const auto sample = own(gst_app_sink_pull_sample(sink));
  const std::int64_t block = arrivals.block;
  if (arrivals.last_arrived.exchange(block) != block && block >= first_blocks) {
    arrivals.times.push_back(Clock::now());
    arrivals.work.emplace_back(arrivals.times.back() - arrivals.departure);
    arrivals.event_bytes += gst_buffer_get_size(gst_sample_get_buffer(sample.get()));
  }
  return GST_FLOW_OK;
}

void check(GError* error) {
  if (error) throw std::runtime_error(own(error)->message);
}

void run(int channels, std::int64_t blocks, const std::string& stages) {
  const SyntheticRecording recording({.channels = channels, .duration_s = distinct_blocks / 1000.0});
  const std::size_t block_bytes = block_frames * recording.frame_bytes();
  std::vector<std::byte> samples(distinct_blocks * block_bytes);
  recording.read(0, {recording.signal(), "all"}, samples);

  GError* error = nullptr;
  const auto context = own(gst_dsp_context_new(GST_DSP_BACKEND_AUTO, 0, 0, &error));
  check(error);
  const std::string line = fmt::format(
      "appsrc name=rig is-live=true min-latency=0 format=time max-bytes=0 "
      "caps=audio/x-raw,format=S16LE,layout=interleaved,rate=30000,channels={} {} ! appsink name=end "
      "sync=false async=false",
      channels, stages);
  const auto pipeline = own(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(line.c_str(), &error))));
  check(error);
  gst_element_set_context(pipeline.get(), own(gst_dsp_context_to_context(context.get())).get());
  const auto rig = own(gst_bin_get_by_name(GST_BIN(pipeline.get()), "rig"));
  const auto end = own(gst_bin_get_by_name(GST_BIN(pipeline.get()), "end"));
  Arrivals arrivals;
  arrivals.times.reserve(blocks + 1);
  arrivals.work.reserve(blocks + 1);
  GstAppSinkCallbacks callbacks{.new_sample = note_arrival};
  gst_app_sink_set_callbacks(GST_APP_SINK(end.get()), &callbacks, &arrivals, nullptr);
  gst_pad_add_probe(own(gst_element_get_static_pad(rig.get(), "src")).get(), GST_PAD_PROBE_TYPE_BUFFER,
                    note_departure, &arrivals, nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  gst_element_send_event(rig.get(), new_table_event(recording.format(), recording.signal().table).release());

  const auto pinned = own(gst_dsp_allocator_new(context.get()));
  std::vector<Clock::time_point> pushes;
  pushes.reserve(blocks);
  const auto filled = [&](std::int64_t block) {
    GstBuffer* buffer = gst_buffer_new_allocate(pinned.get(), block_bytes, nullptr);
    gst_buffer_fill(buffer, 0, &samples[block % distinct_blocks * block_bytes], block_bytes);
    return buffer;
  };
  const auto bus = own(gst_element_get_bus(pipeline.get()));
  const auto await_message = [&](GstClockTime patience, int types) {
    const auto message = own(gst_bus_timed_pop_filtered(
        bus.get(), patience, static_cast<GstMessageType>(types | GST_MESSAGE_ERROR)));
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
      gst_element_set_state(pipeline.get(), GST_STATE_NULL);
      gst_message_parse_error(message.get(), &error, nullptr);
      check(error);
    }
  };
  for (std::int64_t block = 0; block < first_blocks; ++block) {
    gst_app_src_push_buffer(GST_APP_SRC(rig.get()), filled(block));
    while (arrivals.block < block) await_message(GST_MSECOND / 10, 0);
  }
  while (arrivals.last_arrived < first_blocks - 1) await_message(GST_MSECOND, 0);

  const Clock::time_point start = Clock::now();
  for (std::int64_t block = 0; block < blocks; ++block) {
    std::this_thread::sleep_until(start + std::chrono::milliseconds(block + 1));
    GstBuffer* buffer = filled(block);
    pushes.push_back(Clock::now());
    gst_app_src_push_buffer(GST_APP_SRC(rig.get()), buffer);
  }
  const auto latency = own(gst_query_new_latency());
  GstClockTime look_ahead = 0;
  if (gst_pad_peer_query(own(gst_element_get_static_pad(end.get(), "sink")).get(), latency.get()))
    gst_query_parse_latency(latency.get(), nullptr, &look_ahead, nullptr);
  gst_app_src_end_of_stream(GST_APP_SRC(rig.get()));
  await_message(GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (std::ssize(arrivals.times) != blocks)
    throw std::runtime_error(fmt::format("{} blocks gave {} buffers", blocks, arrivals.times.size()));

  fmt::print("{}\n{}\n{}\n", gst_dsp_context_get_device_name(context.get()),
             static_cast<double>(look_ahead) / GST_SECOND,
             stages.empty() ? 0 : arrivals.event_bytes / sizeof(Event));
  for (std::int64_t block = 0; block < blocks; ++block)
    fmt::print("{} {}\n", std::chrono::duration<double>(arrivals.times[block] - pushes[block]).count(),
               arrivals.work[block].count());
}

}  // namespace

int main(int count, char** arguments) try {
  gst_init(&count, &arguments);
  if (count != 4) throw std::invalid_argument("usage: bench-latency CHANNELS SECONDS STAGES");
  run(std::stoi(arguments[1]), std::llround(std::stod(arguments[2]) * 1000), arguments[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
