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
    bool has_had_frames = false, has_ended = false;
    /// The channels that the latest description calls flat, and those that did when frames last came.
    std::vector<bool> is_flat, was_flat;
    /// Those that have yet to be passed on.
    Faults faults;
    Origin sender;
    bool is_sender_cut_short = false;
  };

  void start() override {
    Transform::start();
    src_.start(state_.clock);
    // Packets without a history still begin a stream of their own.
    journal()->set_metadata(std::make_shared<Metadata>());
  }

  void stop() noexcept override {
    Transform::stop();
    state_ = {};
    is_live_ = false;
    senders_warnings_.clear();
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
    if (type == GST_EVENT_FLUSH_STOP) {
      state_ = {};
      journal()->set_cut_short(false);
    }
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
    take_origin(state_.sender);
    src_.forward(WantedTime{description.wanted_start, description.wanted_stop}.event());
    const ChannelTable& table = description.table.channels;
    if (std::exchange(state_.faults.channels, table.size()) != table.size()) {
      state_.faults.list.clear();
      state_.was_flat.assign(table.size(), false);
    }
    state_.is_flat.clear();
    for (const Channel& channel : table)
      state_.is_flat.push_back(description.flat_channels.contains(channel.name));
  }

  void recount(const StreamHistory& history) override {
    if (state_.has_ended) return;
    journal()->set_metadata(std::make_shared<Metadata>(history.metadata));
    // As with a file's, the sender has printed its warnings, and here they only go on into the sidecars.
    for (const StreamHistory::Warning& warning : history.warnings) {
      if (!senders_warnings_.contains(warning)) journal()->add({warning.element, warning.words});
    }
    senders_warnings_ = {history.warnings.begin(), history.warnings.end()};
    state_.is_sender_cut_short = history.is_cut_short;
    take_origin({.is_watched = history.is_watched,
                 .latency_s = history.latency_s,
                 .settling_s = history.settling_s,
                 .changes = history.changes,
                 .source_rate = history.source_rate});
  }

  void take_origin(Origin sender) {
    sender.timing = is_live_ ? Timing::arrival : Timing::none;
    if (std::exchange(state_.sender, sender) != sender) src_.set_origin(sender);
  }

  void note(const std::vector<Fault>& faults) override {
    if (!state_.has_ended) state_.faults.list.insert(state_.faults.list.end(), faults.begin(), faults.end());
  }

  /// The description's flat channels serve a receiver that has joined late, and one whose sender lists no
  /// faults.
  void pass_on_faults(std::int64_t first_frame) {
    using enum Fault::Kind;
    const double time_s = state_.rate->seconds(first_frame);
    for (std::int32_t channel = 0; channel < std::ssize(state_.is_flat); ++channel) {
      const bool is_flat = state_.is_flat[channel];
      if (is_flat == state_.was_flat[channel] || (state_.sender.is_watched && state_.has_had_frames))
        continue;
      const Fault::Kind kind = state_.sender.is_watched ? still_flat : is_flat ? flat_begins : flat_ends;
      // The sender's own faults come after these, since they may be ahead of this frame.
      state_.faults.list.insert(state_.faults.list.begin(), {kind, channel, time_s, time_s, false});
    }
    state_.was_flat = state_.is_flat;
    state_.has_had_frames = true;
    if (!state_.faults.list.empty()) src_.note(state_.faults);
    state_.faults.list.clear();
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
    pass_on_faults(first_frame);
    state_.next_frame = end_frame;
    statistics().count_block(end_frame - first_frame);
    src_.push_frames(own(rows.empty() ? gst_buffer_new() : gst_buffer_new_memdup(rows.data(), rows.size())),
                     first_frame, end_frame);
  }

  void end() override {
    if (!state_.rate) fail(ErrorCode::format, "the stream ended before any description of it came");
    if (!state_.has_segment) begin_segment(0);
    if (state_.has_ended) return;
    if (state_.is_sender_cut_short) {
      journal()->set_cut_short(true);
      logger().warn_of_loss("the stream is incomplete: the run that sent it was cut short");
    }
    state_.has_ended = true;
    src_.forward(own(gst_event_new_eos()));
  }

  SinkPad sink_;
  State state_;
  /// Those of the latest history, which repeats the earlier ones.
  std::set<StreamHistory::Warning> senders_warnings_;
  std::atomic<bool> is_live_ = false;
};

const ElementRegistration<Depay> depay_element;

}  // namespace
}  // namespace dsp::gst
