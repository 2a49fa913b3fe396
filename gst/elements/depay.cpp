// dspdepay: turns the packets of dsppay back into a signal or events.
#include "core/io/formats/packets.h"
#include "gst/base/live_origin.h"
#include "gst/base/transform.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {
namespace {

struct DepayDescription {
  using Settings = NoSettings;
  static constexpr About about{"dspdepay", "Packet reader", "Codec/Depayloader/Network",
                               "Unpacks the packets of dsppay into the original signal or events. It starts "
                               "at the first description of the stream that it receives"};
  static OptionTable<Settings> options() { return {}; }
};

class Depay final : public Described<Transform, DepayDescription>, private PacketReader::Receiver {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, caps_of_packets());
    add_pad_template(type, GST_PAD_SRC, either(caps_of(MediaType::host_signal), caps_of(MediaType::events)));
  }
  explicit Depay(GstElement* element) : Described(element), sink_(add_pad("sink")) {
    attach(sink_);
    gst_pad_use_fixed_caps(src_.get());
  }

 private:
  /// What exists only from a start or a flush to the next.
  struct State {
    PacketReader reader;
    std::optional<Rate> rate;
    /// Sender and receiver share no clock, so a live stream's timestamps come from the packets' arrival
    /// times.
    LiveOrigin origin;
    FrameClock clock;
    bool has_segment = false;
    /// The seqnum of the transport's segment event. An EOS with this seqnum means that the connection closed,
    /// and one with another was sent by the application.
    guint32 transport_seqnum = GST_SEQNUM_INVALID;
    std::int64_t next_frame = 0;
    bool has_ended = false;
    /// Whether the latest description calls each channel flat, and the changes that are yet to be sent.
    std::vector<bool> is_flat;
    Faults faults;
  };

  void start() override {
    Transform::start();
    src_.start(state_.clock);
  }

  void stop() noexcept override {
    Transform::stop();
    state_ = {};
    is_live_ = false;
  }

  std::optional<bool> answer(GstPad* pad, GstQuery* query) override {
    if (pad != src_.get() || GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return std::nullopt;
    // Answer here, since the transport does not know whether the sender is live.
    gst_query_set_latency(query, is_live_, 0, GST_CLOCK_TIME_NONE);
    return true;
  }

  GstFlowReturn chain(SinkPad& /*pad*/, GstBuffer* buffer) override {
    if (!state_.has_ended) attempt([&] { state_.reader.read(Mapped(buffer).bytes(), *this); });
    const GstFlowReturn flow = take_flow();
    return state_.has_ended && !has_failed() ? GST_FLOW_EOS : flow;
  }

  bool sink_event(SinkPad& /*pad*/, Owned<GstEvent> event) override {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_FLUSH_STOP) state_ = {};
    if (type == GST_EVENT_SEGMENT) state_.transport_seqnum = gst_event_get_seqnum(event.get());
    if (type == GST_EVENT_EOS && !state_.has_ended) {
      attempt([&] {
        if (state_.rate && gst_event_get_seqnum(event.get()) == state_.transport_seqnum)
          fail(ErrorCode::read, "the stream broke off at frame {}, before the sender had ended it",
               state_.next_frame);
        if (!is_live_) journal()->set_cut_short(true);
        end();
      });
      // Forward EOS after a failure too, so that the sinks close their files.
      if (has_failed()) return src_.forward(std::move(event));
    }
    return (type != GST_EVENT_STREAM_START && type != GST_EVENT_FLUSH_STOP) || src_.forward(std::move(event));
  }

  void describe(const StreamDescription& description) override {
    if (state_.has_ended) return;
    is_live_ = description.is_live;
    if (std::exchange(state_.rate, description.rate) != description.rate) state_.has_segment = false;
    src_.configure(
        {{description.rate, description.table.channels}, description.table.format, description.events});
    src_.forward(WantedTime{description.wanted_start, description.wanted_stop}.event());
    const ChannelTable& table = description.table.channels;
    state_.is_flat.resize(state_.faults.channels = table.size());
    for (std::int32_t channel = 0; channel < std::ssize(table); ++channel) {
      const bool is_flat = description.flat_channels.contains(table[channel].name);
      if (is_flat != state_.is_flat[channel])
        state_.faults.list.push_back({is_flat ? Fault::Kind::flat_begins : Fault::Kind::flat_ends, channel});
      state_.is_flat[channel] = is_flat;
    }
  }

  void begin_segment(std::int64_t first_frame) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    const std::int64_t time = nanoseconds(*state_.rate, first_frame);
    segment.time = time;
    if (!is_live_) segment.start = segment.position = time;
    state_.origin = {};
    state_.has_segment = true;
    state_.clock.set_segment(segment);
    src_.forward(own(gst_event_new_segment(&segment)));
  }

  void receive(std::int64_t first_frame, std::int64_t end_frame, std::span<const std::byte> rows) override {
    if (state_.has_ended) return;
    if (state_.has_segment && first_frame != state_.next_frame)
      statistics().count_gap(first_frame - state_.next_frame);
    if (!state_.has_segment || first_frame < state_.next_frame) begin_segment(first_frame);
    if (is_live_) {
      const std::int64_t now = running_time(), end = nanoseconds(*state_.rate, end_frame);
      state_.origin.arrived(nanoseconds(*state_.rate, first_frame), end, now);
      state_.clock.set_origin(*state_.origin.time());
      statistics().set_lag(static_cast<double>(now - end - *state_.origin.time()) / GST_SECOND);
    }
    for (Fault& fault : state_.faults.list) {
      fault.first_s = fault.last_s = state_.rate->seconds(first_frame);
      fault.is_certain = false;
    }
    if (!state_.faults.list.empty()) src_.note(state_.faults);
    state_.faults.list.clear();
    state_.next_frame = end_frame;
    statistics().count_block(end_frame - first_frame);
    src_.push_frames(own(rows.empty() ? gst_buffer_new() : gst_buffer_new_memdup(rows.data(), rows.size())),
                     first_frame, end_frame);
  }

  void end() override {
    if (!state_.rate) fail(ErrorCode::format, "the stream ended before any description of it came");
    if (!state_.has_segment) begin_segment(0);
    if (!std::exchange(state_.has_ended, true)) src_.forward(own(gst_event_new_eos()));
  }

  SinkPad sink_;
  State state_;
  std::atomic<bool> is_live_ = false;
};

const ElementRegistration<Depay> depay_element;

}  // namespace
}  // namespace dsp::gst
