// dsppay: packs a signal or events into the packets of core/io/formats/packets.h.
#include "core/io/formats/packets.h"
#include "gst/base/origin_events.h"
#include "gst/base/transform.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {
namespace {

struct PayDescription {
  struct Settings {
    double interval_s = 0.25;
  };
  static constexpr About about{"dsppay", "Packet writer", "Codec/Payloader/Network",
                               "Packs a signal or events into packets for another process or machine, to "
                               "send over TCP, shared memory or any other byte transport. The packets keep "
                               "the exact sampling rate and the channel table, and dspdepay unpacks them"};
  static OptionTable<Settings> options() {
    return {number("interval", &Settings::interval_s, {0, 1e9},
                   "How often to repeat the description of the stream, in seconds of signal. A receiver that "
                   "connects late starts at the next description")};
  }
};

class Pay final : public Described<Transform, PayDescription>, private Consumer {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, either(caps_of(MediaType::host_signal), caps_of(MediaType::events)));
    add_pad_template(type, GST_PAD_SRC, caps_of_packets());
  }
  explicit Pay(GstElement* element) : Described(element), sink_(add_pad("sink")) { attach(sink_); }

 private:
  /// Larger blocks are split, so that shmsink's shared memory has room for several packets.
  static constexpr std::size_t max_signal_bytes = std::size_t{4} << 20;

  /// What exists only between start and stop.
  struct State {
    std::optional<StreamFormat> format;
    WantedTime wanted;
    std::set<std::string> flat_channels;
    /// Faults come ahead of their frames, and wait here for them.
    std::vector<Fault> faults;
    /// Made anew whenever the stream's description has changed.
    std::optional<PacketWriter> writer;
    std::int64_t interval_frames = 0;
    /// Of the buffer that is being packed. A transport may pace itself by it.
    GstClockTime time = GST_CLOCK_TIME_NONE;
    /// The frame with which the description was last sent.
    std::optional<std::int64_t> described_at;
  };

  void start() override {
    Transform::start();
    sink_.start(*this, nullptr);
    src_.start(sink_.clock());
  }

  void stop() noexcept override {
    Transform::stop();
    sink_.stop();
    state_ = {};
  }

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override {
    state_.time = GST_BUFFER_PTS(buffer);
    return Transform::chain(pad, buffer);
  }

  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    state_.wanted.take(event.get());
    attempt([&] {
      pad.take(event.get());
      if (type == GST_EVENT_CAPS) src_.offer(caps_of_packets().get());
      // Send no end packet after a failure. A source sends EOS then too, and the receiver would take the
      // stream as complete.
      if (type == GST_EVENT_EOS && state_.format && !has_pipeline_failed()) {
        send(PacketWriter::end(), state_.described_at.value_or(0), GST_CLOCK_TIME_NONE);
        src_.take_flow();
      }
    });
    // The contents of our sticky events are sent as part of the description, so it must be rebuilt.
    if (type == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY) state_.writer.reset();
    return type == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY || SinkPad::is_format_event(event.get()) ||
           src_.forward(std::move(event));
  }

  void configure(const StreamFormat& format) override {
    state_.format = format;
    state_.writer.reset();
  }
  void note(const Faults& faults) override {
    if (state_.format && faults.channels == state_.format->signal.channels())
      state_.faults.insert(state_.faults.end(), faults.list.begin(), faults.list.end());
  }
  void flush() override {
    state_.flat_channels.clear();
    state_.faults.clear();
    state_.writer.reset();
  }

  /// A description lists the channels that are flat throughout the packets that follow it.
  void update_flat_channels(std::int64_t first_frame, std::int64_t end_frame) {
    if (state_.faults.empty()) return;
    const Signal& signal = state_.format->signal;
    std::set<std::string> flat = state_.flat_channels;
    std::erase_if(state_.faults, [&](const Fault& fault) {
      const bool begins = fault.kind == Fault::Kind::flat_begins;
      if (fault.kind == Fault::Kind::restart) flat.clear();
      if ((!begins && fault.kind != Fault::Kind::flat_ends) || fault.channel >= std::ssize(signal.table))
        return true;
      if (signal.rate.frames(fault.first_s) > (begins ? first_frame : end_frame)) return false;
      const std::string& name = signal.table[fault.channel].name;
      if (begins) flat.insert(name);
      // The end of a stretch within one packet waits behind its beginning.
      return begins || flat.erase(name) > 0 || signal.rate.frames(fault.first_s) <= first_frame;
    });
    if (std::exchange(state_.flat_channels, flat) != flat) state_.writer.reset();
  }

  std::optional<bool> answer(GstPad* pad, GstQuery* query) override {
    return asks_if_faults_are_wanted(query) ? true : Transform::answer(pad, query);
  }

  void push(StoredBlock block) override {
    const std::size_t frame_bytes = state_.format->frame_bytes(),
                      max_frames = divide_up(max_signal_bytes, frame_bytes);
    std::int64_t frame = block.first_frame;
    for (std::span<const std::byte> rest = block.borrowed; !rest.empty();) {
      const std::size_t frames = std::min(rest.size() / frame_bytes, max_frames);
      send_data(frame, frame + static_cast<std::int64_t>(frames), rest.first(frames * frame_bytes));
      rest = rest.subspan(frames * frame_bytes);
      frame += static_cast<std::int64_t>(frames);
    }
  }

  void push(const Events& events) override {
    std::vector<std::byte> records(events.packed_bytes());
    events.pack(records);
    send_data(events.first_frame, events.end_frame, records);
  }

  PacketWriter& writer() {
    if (state_.writer) return *state_.writer;
    const StreamFormat& format = *state_.format;
    state_.interval_frames = format.signal.rate.frames(settings().interval_s);
    state_.described_at.reset();
    return state_.writer.emplace(StreamDescription{format.signal.rate,
                                                   {format.format, format.signal.table},
                                                   format.events,
                                                   format.is_live,
                                                   state_.wanted.start,
                                                   state_.wanted.stop,
                                                   state_.flat_channels});
  }

  void send_data(std::int64_t first_frame, std::int64_t end_frame, std::span<const std::byte> rows) {
    update_flat_channels(first_frame, end_frame);
    send(writer().data(first_frame, end_frame, rows), first_frame, state_.time);
  }

  /// Sends a packet, preceded by the description if that is due. They share one buffer, so that a transport
  /// that drops buffers drops both or neither.
  void send(std::string packet, std::int64_t frame, GstClockTime time) {
    PacketWriter& packets = writer();
    if (!state_.described_at || std::abs(frame - *state_.described_at) >= state_.interval_frames) {
      packet.insert(0, packets.description());
      state_.described_at = frame;
    }
    auto buffer = own(gst_buffer_new_memdup(packet.data(), packet.size()));
    GST_BUFFER_PTS(buffer.get()) = time;
    src_.push_buffer(std::move(buffer));
  }

  SinkPad sink_;
  State state_;
};

const ElementRegistration<Pay> pay_element;

}  // namespace
}  // namespace dsp::gst
