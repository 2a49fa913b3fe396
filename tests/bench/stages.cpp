// Times elements on one block that comes again and again. stages.py and scaling.py run it.
//
// usage: bench-stages SOURCE STAGE...
//        bench-stages --usages      prints a typical line for each stage of the registry
//
// SOURCE and each STAGE are in gst-launch's syntax, and GST_DSP_BACKEND chooses the back end. The output is
// the device's name; the frames of the source's last block and the seconds that a plain copy of it to the
// device takes, from wherever it lies; and then a line for each stage: its seconds a block, or its error.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "core/device/measure.h"
#include "core/device/transfers.h"
#include "core/engine/registry.h"
#include "gst/dsp/context.h"
#include "gst/dsp/memory.h"

namespace {

using namespace dsp;
using namespace dsp::gst;

/// A description that ends in a fakesink, playing.
class Running {
 public:
  Running(const std::string& description, GstDspContext* context) {
    GError* error = nullptr;
    const std::string whole = description + " ! fakesink name=end async=false";
    GstElement* bin = gst_parse_bin_from_description(whole.c_str(), TRUE, &error);
    if (const auto failure = own(error)) fail(ErrorCode::settings, "{}", failure->message);
    gst_bin_add(GST_BIN(pipeline_.get()), bin);
    input_ = own(gst_element_get_static_pad(bin, "sink"));
    gst_element_set_context(pipeline_.get(), share(context, true).get());
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  [[nodiscard]] GstPad* input() const { return input_.get(); }
  [[nodiscard]] Owned<GstElement> end() const {
    return own(gst_bin_get_by_name(GST_BIN(pipeline_.get()), "end"));
  }

  /// Waits for the stream's end, or throws its error.
  void await_end() const {
    const auto message = own(gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_CLOCK_TIME_NONE,
                                                        GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
    if (message->type == GST_MESSAGE_EOS) return;
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    fail(ErrorCode::settings, "{}", own(error)->message);
  }

 private:
  Owned<GstElement> pipeline_ = own(gst_pipeline_new(nullptr));
  Owned<GstPad> input_;
};

/// A block in our memory, with the events that announce it.
class Input {
 public:
  Input(const std::string& source, GstDspContext* context) : context_(context) {
    const Running running(source, context);
    running.await_end();
    const auto end = running.end();
    GstSample* sample = nullptr;
    g_object_get(end.get(), "last-sample", &sample, nullptr);
    block_ = retain(gst_sample_get_buffer(own(sample).get()));
    gst_pad_sticky_events_foreach(
        own(gst_element_get_static_pad(end.get(), "sink")).get(),
        [](GstPad*, GstEvent** event, gpointer self) -> gboolean {
          if (GST_EVENT_TYPE(*event) != GST_EVENT_EOS)
            static_cast<Input*>(self)->events_.push_back(retain(*event));
          return TRUE;
        },
        this);
  }

  [[nodiscard]] guint64 frames() const { return block_->offset_end - block_->offset; }

  [[nodiscard]] double seconds_of_copy() const {
    Stream& stream = stream_of(context_);
    const Bytes stored = samples_on(stream.device(), block_.get()).value().bytes;
    const Buffer<float> from = zeros<float>(stream, round_up(words(), 4)), to(stream.device(), from.size());
    if (stored.memory()->space() == Space::host) return seconds_of_upload(stored.size(), to.as<std::byte>());
    return time(stream, [&] { copy_by_kernel(stream, from, to); });
  }

  /// The block comes again and again, as if the recording went on.
  [[nodiscard]] double seconds_of(const std::string& stage) const {
    const Running running(stage, context_);
    g_object_set(running.end().get(), "enable-last-sample", FALSE, nullptr);
    for (const auto& event : events_) gst_pad_send_event(running.input(), retain(event.get()).release());
    guint64 position = 0;
    return time(stream_of(context_), [&] {
      GstBuffer* buffer = gst_buffer_copy(block_.get());
      GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_DISCONT);
      buffer->offset = position;
      buffer->offset_end = position += frames();
      if (gst_pad_chain(running.input(), buffer) != GST_FLOW_OK) running.await_end();
    });
  }

 private:
  [[nodiscard]] std::size_t words() const {
    return divide_up(gst_buffer_get_size(block_.get()), sizeof(float));
  }

  /// A GPU can keep a block that comes again in its cache, so each upload takes the next one of many.
  [[nodiscard]] double seconds_of_upload(std::size_t bytes, const Bytes& to) const {
    // Uploads take this stream in a pipeline too.
    Stream& carrier = stream_of(context_).device().transfer_stream();
    const std::size_t stride = round_up(bytes, 4096), blocks = divide_up(std::size_t{256} << 20, stride);
    const Bytes pinned(carrier.device(), blocks * stride, Space::host);
    std::memset(pinned.on_host(Access::write).data(), 0, pinned.size());
    std::size_t next = 0;
    return time(carrier, [&] { carrier.copy(pinned.view(next++ % blocks * stride, bytes), to); });
  }

  [[nodiscard]] double time(Stream& stream, const std::function<void()>& work) const {
    const DeviceInfo& device = stream.device().info();
    const bool is_gpu = device.is_asynchronous() && !device.is_software;
    return seconds_per_call(stream, is_gpu ? 200 : static_cast<int>(divide_up(20'000'000, words())), work);
  }

  GstDspContext* context_;
  Owned<GstBuffer> block_;
  std::vector<Owned<GstEvent>> events_;
};

void run(const std::string& source, std::span<char*> stages) {
  GError* error = nullptr;
  const auto context = own(gst_dsp_context_new(GST_DSP_BACKEND_AUTO, 0, 0, &error));
  if (!context) fail(ErrorCode::settings, "{}", own(error)->message);
  const Input input(source, context.get());
  fmt::print("{}\n{}\n{}\n", gst_dsp_context_get_device_name(context.get()), input.frames(),
             input.seconds_of_copy());
  for (const char* stage : stages) {
    try {
      fmt::print("{}\n", input.seconds_of(stage));
    } catch (const Error& refusal) {
      fmt::print("{}\n", refusal.what());
    }
  }
}

void print_usages() {
  for (const StageInfo& stage : registered_stages()) {
    const char* detector = stage.ports.input == Port::events ? "dspdetect before=0.0005 after=0.001 ! " : "";
    fmt::print("{}\t{}{} {}\n", stage.name, detector, stage.name, stage.usage);
  }
}

}  // namespace

int main(int count, char** arguments) {
  gst_init(nullptr, nullptr);
  try {
    if (count < 2) fail(ErrorCode::settings, "usage: bench-stages SOURCE STAGE...");
    if (std::string_view(arguments[1]) == "--usages") {
      print_usages();
    } else {
      run(arguments[1], std::span(arguments, count).subspan(2));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
