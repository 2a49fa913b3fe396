#include "core/io/formats/packets.h"
#include "gst/base/caps.h"
#include "gst/base/flat_event.h"
#include "gst/base/live_origin.h"
#include "gst/base/payloader.h"
#include "gst/base/src_pad.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {
namespace {

struct DepayDescription {
  using Settings = NoSettings;
  static constexpr About about{"dspdepay", "Packet reader", "Codec/Depayloader/Network",
                               "Unpacks what dsppay packed, from the first description on"};
  static Properties<Settings> properties() { return {}; }
};

class Depay final : public Described<Payloader, DepayDescription>, private PacketReader::Receiver {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, caps_of_packets());
    add_pad_template(type, GST_PAD_SRC, either(caps_of(MediaType::host_signal), caps_of(MediaType::events)));
  }

  explicit Depay(GstElement* element) : Described(element) {
    gst_pad_set_query_function(source_, [](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
      // Transports do not know whether the sender is live.
      if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(pad, parent, query);
      gst_query_set_latency(query, as<Depay>(parent).is_live_, 0, GST_CLOCK_TIME_NONE);
      return TRUE;
    });
  }

 private:
  struct Run {
    PacketReader reader;
    std::optional<Rate> rate;
    /// The machines share no clock, so a live stream is anchored where it arrives.
    LiveOrigin origin;
    bool has_segment = false;
    /// A transport's own end has the number of its segment, and one that the application sent has another.
    guint32 transport_seqnum = GST_SEQNUM_INVALID;
    std::int64_t next_frame = 0;
    bool has_ended = false;
  };

  void start() override {
    Payloader::start();
    run_ = {};
    is_live_ = false;
  }
  void stop() noexcept override { run_ = {}; }

  void take(GstBuffer* buffer) override {
    if (!run_.has_ended) run_.reader.read(Mapped(buffer).bytes(), *this);
    if (run_.has_ended) flow_ = GST_FLOW_EOS;
  }

  bool take(GstEvent* event) override {
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_STOP) run_ = {};
    if (type == GST_EVENT_SEGMENT) run_.transport_seqnum = gst_event_get_seqnum(event);
    if (type == GST_EVENT_EOS && !run_.has_ended) {
      if (run_.rate && gst_event_get_seqnum(event) == run_.transport_seqnum)
        fail(ErrorCode::read, "the stream broke off at frame {}, before the sender had ended it",
             run_.next_frame);
      end();
    }
    return type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP;
  }

  void describe(const StreamDescription& description) override {
    if (run_.has_ended) return;
    const StreamFormat format{{description.rate, description.table.channels},
                              description.table.format,
                              description.events.fields,
                              description.events.units};
    is_live_ = description.is_live;
    if (std::exchange(run_.rate, description.rate) != description.rate) run_.has_segment = false;
    const auto offered = caps_of(format.fields.empty() ? MediaType::host_signal : MediaType::events, format);
    push(own(gst_event_new_caps(agree_on_caps(source_, offered.get()).get())));
    push(new_table_event(format.format, format.signal.table));
    push(WantedTime{description.wanted_start, description.wanted_stop}.event());
    push(new_flat_event(description.flat_channels));
  }

  void begin_segment(std::int64_t first_frame) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    const std::int64_t time = nanoseconds(*run_.rate, first_frame);
    segment.time = time;
    if (!is_live_) segment.start = segment.position = time;
    run_.origin = {};
    run_.has_segment = true;
    push(own(gst_event_new_segment(&segment)));
  }

  void receive(std::int64_t first_frame, std::int64_t end_frame, std::span<const std::byte> rows) override {
    if (run_.has_ended) return;
    const bool is_first = !run_.has_segment, is_jump = first_frame != run_.next_frame;
    if (is_jump && !is_first) statistics().count_gap(first_frame - run_.next_frame);
    if (is_first || first_frame < run_.next_frame) begin_segment(first_frame);
    auto buffer = own(rows.empty() ? gst_buffer_new() : gst_buffer_new_memdup(rows.data(), rows.size()));
    if (is_live_) {
      const std::int64_t now = running_time(), end = nanoseconds(*run_.rate, end_frame);
      if (run_.origin.arrived(nanoseconds(*run_.rate, first_frame), end, now))
        GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_RESYNC);
      statistics().set_lag(static_cast<double>(now - end - *run_.origin.time()) / GST_SECOND);
    }
    stamp(buffer.get(), first_frame, end_frame, *run_.rate, run_.origin.time().value_or(0));
    if (is_first || is_jump) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    run_.next_frame = end_frame;
    statistics().count_block(end_frame - first_frame);
    push(std::move(buffer));
  }

  void end() override {
    if (!run_.rate) fail(ErrorCode::format, "the stream ended before any description of it came");
    if (!run_.has_segment) begin_segment(0);
    if (!std::exchange(run_.has_ended, true)) push(own(gst_event_new_eos()));
  }

  Run run_;
  std::atomic<bool> is_live_ = false;
};

const Registration<Depay> depay_element;

}  // namespace
}  // namespace dsp::gst
