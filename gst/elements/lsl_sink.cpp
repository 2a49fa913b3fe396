// dsplslsink: sends a signal or events to a Lab Streaming Layer outlet.
#include "core/device/transfers.h"
#include "core/engine/input_port.h"
#include "core/io/live/lsl_outlet.h"
#include "core/io/live/source.h"
#include "gst/base/sink.h"
#include "gst/base/sink_pad.h"

namespace dsp::gst {
namespace {

struct LslSinkDescription {
  struct Settings : LslOutlet::Settings {
    double wait_s = 0;
  };
  static constexpr About about{
      "dsplslsink", "LSL sender", "Sink/Network/Audio",
      "Sends a signal as a Lab Streaming Layer (LSL) stream, or events as LSL markers"};
  static OptionTable<Settings> options() {
    return {
        text("stream-name", &Settings::stream_name, "Name under which receivers find the LSL stream"),
        text("stream-type", &Settings::stream_type,
             "Content type of the LSL stream. If it is not set, it is EEG for a signal "
             "and Markers for events"),
        text("source-id", &Settings::source_id,
             "LSL source ID, by which receivers find the stream again after a restart. If it is not set, it "
             "is the stream's name"),
        flag("network", &Settings::wants_network,
             "Offer the stream to other machines too, without encryption or authentication. Otherwise it "
             "stays "
             "on this machine, unless your lsl_api.cfg asks for the network"),
        number("consumer-timeout", &Settings::wait_s, {0, 1e9},
               "How long to wait for the first receiver to connect before sending anyway, in seconds. With "
               "0, it does not wait"),
    };
  }
};

class LslSink final : public Described<Sink, LslSinkDescription>, private InputPort::Receiver {
 public:
  static void init_class(GstElementClass* type) {
    init_sink_class(type, either(caps_of(MediaType::any_signal), caps_of(MediaType::events)));
  }
  explicit LslSink(GstElement* element) : Described(element) {}

 private:
  void start() override {
    Sink::start();
    lsl::api();
    InputPort::Receiver& receiver = *this;
    sink_.start(input_.emplace(stream(), logger(), receiver), context());
  }

  void stop() noexcept override {
    outlet_.reset();
    sink_.stop();
    input_.reset();
  }

  void render(GstBuffer* buffer) override { sink_.take(buffer); }
  void take(GstEvent* event) override { sink_.take(event); }

  void begin(const OpContext& context) override {
    const Settings wanted = settings();
    outlet_.emplace(wanted, context.input, context.events.fields, logger());
    if (wanted.wait_s == 0) return;
    for (const Stopwatch waited; !outlet_->await_consumer(0.05) && !GST_PAD_IS_FLUSHING(pad());) {
      if (waited.seconds() > wanted.wait_s)
        return logger().warn(fmt::format("no consumer came within consumer-timeout={} s", wanted.wait_s));
    }
  }

  [[nodiscard]] double origin_age_s() const {
    return static_cast<double>(running_time() - sink_.clock().running_origin()) / GST_SECOND;
  }

  void process(const Block& block) override {
    const std::vector<float> samples = download(stream(), block.samples);
    outlet_->send(samples, block.first_frame, origin_age_s());
  }
  void take(const Events& events) override {
    outlet_->send(events, origin_age_s(), input_->origin().source_rate);
  }
  void drain(Ending ending) override {
    if (ending == Ending::end_of_stream) outlet_->linger();
  }

  SinkPad sink_{pad()};
  std::optional<InputPort> input_;
  std::optional<LslOutlet> outlet_;
};

const ElementRegistration<LslSink> lsl_sink_element;

}  // namespace
}  // namespace dsp::gst
