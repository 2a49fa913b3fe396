// A minimal acquisition program. It fills buffers of pinned (page-locked) memory, as an amplifier's driver
// would, pushes them into a pipeline, and gets a callback for each spike.
//
// The simulated amplifier has four tetrodes with noise. A spike occurs every 50 ms, on each channel in turn.
#include <gst/app/app.h>
#include <gst/dsp/dsp.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace {

constexpr int channels = 16, rate_hz = 30000, block_frames = 30, spike_every = 1500;
constexpr double microvolts_per_count = 0.195;
constexpr const char* line =
    "appsrc name=amplifier is-live=true format=time ! dspiir highpass=300 lowpass=6000 order=2 "
    "! dspreference ! dspdetect threshold=8 calibration=0.5 ! appsink name=spikes sync=false";

void acquire(std::span<gint16> counts, gint64 first_frame) {
  static std::mt19937 random;
  std::normal_distribution noise(0.0, 40.0);
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const gint64 frame = first_frame + static_cast<gint64>(index / channels);
    const bool fires = static_cast<gint64>(index % channels) == frame / spike_every % channels;
    const auto from_trough = static_cast<double>(frame % spike_every - 100);
    counts[index] =
        static_cast<gint16>(noise(random) - (fires ? 900 * std::exp(-from_trough * from_trough / 18) : 0));
  }
}

/// Called on the pipeline's thread as soon as a spike is detected. Trigger a stimulator here.
void on_spike(const GstDspEvent& spike) {
  std::printf("frame %" G_GINT64_FORMAT ", channel %u, %.0f uV\n", spike.frame, spike.channel,
              spike.amplitude);
}

GstFlowReturn on_sample(GstAppSink* sink, gpointer /*data*/) {
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
  g_autoptr(GstDspEvents) events = gst_dsp_events_new(sample, nullptr);
  GstDspEvent spike;
  for (guint index = 0; gst_dsp_events_get_event(events, index, &spike); ++index) on_spike(spike);
  return GST_FLOW_OK;
}

void describe_signal(GstElement* source) {
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("audio/x-raw", "format", G_TYPE_STRING, "S16LE",  //
                          "layout", G_TYPE_STRING, "interleaved",           //
                          "channels", G_TYPE_INT, channels, "rate", G_TYPE_INT, rate_hz, nullptr);
  gst_app_src_set_caps(GST_APP_SRC(source), caps);
  std::vector<GstDspChannel> wires(channels);
  for (int index = 0; GstDspChannel & wire : wires) {
    gst_dsp_channel_init(&wire);
    wire.gain = microvolts_per_count;
    wire.unit = "uV";
    wire.has_group = TRUE;
    wire.group = index++ / 4;
  }
  g_autoptr(GstDspChannelTable) table =
      gst_dsp_channel_table_new(GST_AUDIO_FORMAT_S16LE, wires.data(), channels, nullptr);
  gst_element_send_event(source, gst_dsp_channel_table_to_event(table));
}

/// Waits up to `timeout` for the end of the stream or an error, and prints each warning once.
GstMessage* last_message(GstBus* bus, GstClockTime timeout) {
  static std::set<std::string> printed;
  const auto kinds = static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  while (GstMessage* message = gst_bus_timed_pop_filtered(bus, timeout, kinds)) {
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING) return message;
    g_autoptr(GError) warning = nullptr;
    gst_message_parse_warning(message, &warning, nullptr);
    gst_message_unref(message);
    if (printed.insert(warning->message).second) std::fprintf(stderr, "%s\n", warning->message);
  }
  return nullptr;
}

/// Pushes `frames` frames into the pipeline. Returns its last message: end of stream, or an error.
GstMessage* record(GstElement* source, GstDspContext* context, GstBus* bus, gint64 frames) {
  g_autoptr(GstAllocator) pinned = gst_dsp_allocator_new(context);
  for (gint64 frame = 0; frame < frames; frame += block_frames) {
    GstBuffer* block = gst_buffer_new_allocate(pinned, sizeof(gint16) * channels * block_frames, nullptr);
    GstMapInfo map;
    gst_buffer_map(block, &map, GST_MAP_WRITE);
    acquire({reinterpret_cast<gint16*>(map.data), map.size / sizeof(gint16)}, frame);
    gst_buffer_unmap(block, &map);
    // Give each block its frame indices. If the hardware loses a block, the pipeline then sees a gap, and the
    // indices of later spikes are still correct.
    GST_BUFFER_OFFSET(block) = frame;
    GST_BUFFER_OFFSET_END(block) = frame + block_frames;
    gst_app_src_push_buffer(GST_APP_SRC(source), block);
    if (GstMessage* failure = last_message(bus, 0)) return failure;
  }
  gst_app_src_end_of_stream(GST_APP_SRC(source));
  return last_message(bus, GST_CLOCK_TIME_NONE);
}

int complain(const GError* error) {
  std::fprintf(stderr, "%s\n", error->message);
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  gst_init(&count, &arguments);
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstDspContext) context = gst_dsp_context_new(GST_DSP_BACKEND_AUTO, 0, 0, &error);
  g_autoptr(GstElement) pipeline = context ? gst_parse_launch(line, &error) : nullptr;
  if (error) return complain(error);
  g_autoptr(GstContext) shared = gst_dsp_context_to_context(context);
  gst_element_set_context(pipeline, shared);

  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "amplifier");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "spikes");
  GstAppSinkCallbacks callbacks{.new_sample = on_sample};
  gst_app_sink_set_callbacks(GST_APP_SINK(sink), &callbacks, nullptr, nullptr);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  describe_signal(source);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) last = record(source, context, bus, 2 * rate_hz);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(last) == GST_MESSAGE_ERROR) gst_message_parse_error(last, &error, nullptr);
  return error ? complain(error) : 0;
}
