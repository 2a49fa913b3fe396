// dsppay: packs a signal or events into the packets of core/io/formats/packets.h.
#include <thread>

#include "core/io/formats/packets.h"
#include "gst/base/origin_events.h"
#include "gst/base/peers.h"
#include "gst/base/transform.h"
#include "gst/base/wanted_time.h"
#include "gst/base/writing/pipeline_report.h"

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
    /// Faults come ahead of their frames. They are sent with the next packet, but wait in `faults` for their
    /// frames before they change `flat_channels`.
    std::vector<Fault> faults, unsent_faults;
    StreamHistory history;
    /// Made at the first packet.
    std::optional<PipelineReport> report;
    /// The number of warnings that `history` stands for.
    std::size_t warning_count = 0;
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
    bus_watch_.emplace(element());
  }

  void stop() noexcept override {
    Transform::stop();
    sink_.stop();
    state_ = {};
    bus_watch_.reset();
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
      if (type == GST_EVENT_EOS && state_.format) finish();
    });
    // The contents of our sticky events are sent as part of the description, so it must be rebuilt.
    if (type == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY) state_.writer.reset();
    return type == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY || SinkPad::is_format_event(event.get()) ||
           src_.forward(std::move(event));
  }

  void finish() {
    report().reach_end();
    state_.history.is_cut_short = !report().is_complete();
    // Send no end packet after a failure. A source sends EOS then too, and the receiver must get an error.
    const std::string end = has_pipeline_failed() ? "" : PacketWriter::end();
    state_.described_at.reset();
    send(end, 0, GST_CLOCK_TIME_NONE);
    state_.history.is_cut_short = false;
    src_.take_flow();
    await_servers();
  }

  /// When the stream ends, tcpserversink and shmsink close at once, and their receivers lose the packets that
  /// are still on the way. So this waits a moment, and longer while a server's count of written bytes grows.
  void await_servers() const {
    for (const auto& sink : elements_in_pipeline(element())) {
      const auto has = [&](const char* property) {
        return g_object_class_find_property(G_OBJECT_GET_CLASS(sink.get()), property) != nullptr;
      };
      if (!has("bytes-served") && !has("wait-for-connection")) continue;
      const auto served = [&] {
        guint64 bytes = 0;
        if (has("bytes-served")) g_object_get(sink.get(), "bytes-served", &bytes, nullptr);
        return bytes;
      };
      // Another branch may keep a server busy for good.
      for (int round = 0; round < 25; ++round) {
        const guint64 before = served();
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        if (served() == before) break;
      }
    }
  }

  void set_origin(const Origin& origin) override {
    state_.history.is_watched = origin.is_watched;
    state_.history.latency_s = origin.latency_s;
    state_.history.settling_s = origin.settling_s;
    state_.history.changes = origin.changes;
    state_.history.source_rate = origin.source_rate;
  }
  void configure(const StreamFormat& format) override {
    if (state_.format && state_.format->signal.channels() != format.signal.channels())
      state_.unsent_faults.clear();
    state_.format = format;
    state_.writer.reset();
  }
  void note(const Faults& faults) override {
    if (!state_.format || faults.channels != state_.format->signal.channels()) return;
    for (auto* list : {&state_.faults, &state_.unsent_faults})
      list->insert(list->end(), faults.list.begin(), faults.list.end());
  }
  void flush() override {
    state_.flat_channels.clear();
    state_.faults.clear();
    state_.unsent_faults.clear();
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

  PipelineReport& report() {
    if (state_.report) return *state_.report;
    state_.history.metadata = metadata_at(element());
    return state_.report.emplace(element(), *bus_watch_);
  }

  std::string history_packet() {
    const std::size_t count = report().warning_count();
    if (std::exchange(state_.warning_count, count) != count) {
      state_.history.warnings.clear();
      for (const auto& [name, words] : report().entries()) state_.history.warnings.push_back({name, words});
    }
    return PacketWriter::history(state_.history);
  }

  /// Sends a packet. Before it come the description and the history if they are due, and any faults. They all
  /// share one buffer, so that a transport that drops buffers drops all or none.
  void send(std::string packet, std::int64_t frame, GstClockTime time) {
    PacketWriter& packets = writer();
    if (!state_.unsent_faults.empty())
      packet.insert(0, packets.faults(std::exchange(state_.unsent_faults, {})));
    if (!state_.described_at || std::abs(frame - *state_.described_at) >= state_.interval_frames) {
      packet.insert(0, packets.description() + history_packet());
      state_.described_at = frame;
    }
    auto buffer = own(gst_buffer_new_memdup(packet.data(), packet.size()));
    GST_BUFFER_PTS(buffer.get()) = time;
    src_.push_buffer(std::move(buffer));
  }

  SinkPad sink_;
  State state_;
  std::optional<BusWatch> bus_watch_;
};

const ElementRegistration<Pay> pay_element;

}  // namespace
}  // namespace dsp::gst
