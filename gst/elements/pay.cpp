#include "core/io/formats/packets.h"
#include "gst/base/caps.h"
#include "gst/base/flat_event.h"
#include "gst/base/frame_clock.h"
#include "gst/base/payloader.h"
#include "gst/base/upstream.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {
namespace {

struct PayDescription {
  struct Settings {
    double interval_s = 0.25;
  };
  static constexpr About about{
      "dsppay", "Packet writer", "Codec/Payloader/Network",
      "Packs a signal or events, with exact rate and channel table, for any transport of bytes"};
  static Properties<Settings> properties() {
    return {
        number("interval", &Settings::interval_s, {0, 1e9},
               "Time after which the stream's description is repeated, in seconds of the signal; a receiver "
               "that joins late begins there")};
  }
};

class Pay final : public Described<Payloader, PayDescription> {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, either(caps_of(MediaType::host_signal), caps_of(MediaType::events)));
    add_pad_template(type, GST_PAD_SRC, caps_of_packets());
  }
  explicit Pay(GstElement* element) : Described(element) {}

 private:
  /// Shared memory has room for a few of these.
  static constexpr std::size_t max_signal_bytes = std::size_t{4} << 20;

  struct Run {
    FormatTracker tracker;
    FrameClock clock;
    StreamFormat format;
    WantedTime wanted;
    Names flat_channels;
    std::optional<PacketWriter> writer;
    std::int64_t interval_frames = 0;
    /// The frame before which the description last went out.
    std::optional<std::int64_t> described_at;
    /// The start of a frame that the last buffer cut.
    std::vector<std::byte> carried;
  };

  void start() override {
    Payloader::start();
    run_ = {};
  }
  void stop() noexcept override { run_ = {}; }

  void configure() {
    if (auto format = run_.tracker.take_news(logger())) {
      run_.clock.set_units({format->signal.rate, format->frame_bytes()});
      run_.format = std::move(*format);
      run_.writer.reset();
    }
    const StreamFormat& format = run_.format;
    if (run_.writer || format.signal.table.empty()) return;
    run_.writer.emplace(StreamDescription{format.signal.rate,
                                          {format.format, format.signal.table},
                                          {format.fields, format.units},
                                          is_upstream_live(sink_),
                                          run_.wanted.start,
                                          run_.wanted.stop,
                                          run_.flat_channels});
    run_.interval_frames = format.signal.rate.frames(settings().interval_s);
    run_.described_at.reset();
  }

  /// The description shares a buffer with data, so that a transport which drops buffers drops both.
  void send(std::string packet, std::int64_t frame, GstBuffer* timed) {
    if (!run_.described_at || std::abs(frame - *run_.described_at) >= run_.interval_frames) {
      packet.insert(0, run_.writer->description());
      run_.described_at = frame;
    }
    auto buffer = own(gst_buffer_new_memdup(packet.data(), packet.size()));
    if (timed) GST_BUFFER_PTS(buffer.get()) = GST_BUFFER_PTS(timed);
    push(std::move(buffer));
  }

  void take(GstBuffer* buffer) override {
    configure();
    if (!run_.writer)
      fail(ErrorCode::format, "data came without caps; say what it is, with caps on the source");
    const Mapped mapped(buffer);
    if (!run_.format.fields.empty()) {
      const auto first = static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)),
                 end = static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(buffer));
      statistics().count_block(end - first);
      return send(run_.writer->data(first, end, mapped.bytes()), first, buffer);
    }
    if (mapped.bytes().empty()) return;
    auto [frame, jump] = run_.clock.place(buffer, run_.carried.size(), std::nullopt);
    if (jump != 0) {
      statistics().count_gap(jump);
      run_.carried.clear();
    }
    std::vector<std::byte>& bytes = run_.carried;
    bytes.insert(bytes.end(), mapped.bytes().begin(), mapped.bytes().end());
    const std::size_t frame_bytes = run_.format.frame_bytes(),
                      maximum = divide_up(max_signal_bytes, frame_bytes);
    std::span<const std::byte> rest = bytes;
    while (const auto frames = static_cast<std::int64_t>(std::min(rest.size() / frame_bytes, maximum))) {
      send(run_.writer->data(frame, frame + frames, rest.first(frames * frame_bytes)), frame, buffer);
      statistics().count_block(frames);
      rest = rest.subspan(frames * frame_bytes);
      frame += frames;
    }
    bytes.erase(bytes.begin(), bytes.end() - std::ssize(rest));
  }

  bool take(GstEvent* event) override {
    run_.tracker.take(event);
    run_.wanted.take(event);
    if (auto names = parse_flat_event(event)) run_.flat_channels = std::move(*names);
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_CUSTOM_DOWNSTREAM_STICKY:
        run_.writer.reset();
        return false;
      case GST_EVENT_CAPS:
        push(own(gst_event_new_caps(caps_of_packets().get())));
        return false;
      case GST_EVENT_SEGMENT: {
        GstSegment segment;
        gst_event_copy_segment(event, &segment);
        run_.clock.set_segment(segment);
        return true;
      }
      case GST_EVENT_FLUSH_STOP:
        run_.carried.clear();
        run_.described_at.reset();
        return true;
      case GST_EVENT_EOS:
        configure();
        // A source sends EOS after a failure too, and the receiver must not take that for the whole.
        if (run_.writer && !has_pipeline_failed())
          send(PacketWriter::end(), run_.described_at.value_or(0), nullptr);
        flow_ = GST_FLOW_OK;
        return true;
      default:
        return true;
    }
  }

  Run run_;
};

const Registration<Pay> pay_element;

}  // namespace
}  // namespace dsp::gst
