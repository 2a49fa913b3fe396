#include "gst/base/writing_sink.h"

#include <algorithm>

#include "core/io/file/byte_codec.h"
#include "gst/base/provenance.h"

namespace dsp::gst {

void WritingSink::start() {
  Sink::start();
  wanted_ = {};
  check();
  writer_context_ = {describe_provenance(element()), nullptr, logger()};
}

void WritingSink::stop() noexcept {
  guarded([&] { close(false); });
  format_.reset();
}

void WritingSink::take(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  wanted_.take(event);
  follow(event);
  if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP) close(type == GST_EVENT_EOS);
}

void WritingSink::check_shape(const StreamFormat& format) const {
  if (!writer_) return;
  const auto describe = [](const StreamFormat& stream) {
    return fmt::format("{} channels at {} Hz{}{}", stream.signal.channels(), stream.signal.rate.hz(),
                       stream.events.fields.empty() ? "" : " with the fields ", stream.events.fields);
  };
  if (describe(format) != describe(*format_)) {
    fail(ErrorCode::format,
         "the stream changed from {} to {}, which one file cannot hold; write each part in a run of its own",
         describe(*format_), describe(format));
  }
}

void WritingSink::set_format(StreamFormat format) {
  check_shape(format);
  if (!writer_) format_ = std::move(format);
}

void WritingSink::write(std::span<const std::byte> bytes) {
  if (!writer_ && has_pipeline_failed()) {
    logger().inform("nothing is written, since the pipeline failed before the first data");
    has_failed_ = true;
    return;
  }
  if (!writer_) writer_ = open(*format_);
  writer_->write(bytes);
}

void WritingSink::close(bool is_whole) {
  // Release the writer even if closing throws, so that the next data starts a new file.
  const std::unique_ptr<WritingSink, void (*)(WritingSink*)> forget(
      this, [](WritingSink* self) { self->writer_.reset(); });
  if (!has_failed_) complete();
  // An empty stream gives an empty file, but not after a failure. A source sends EOS then too, and the file
  // would look like a result.
  if (is_whole && !writer_ && !has_pipeline_failed()) {
    if (!format_)
      return logger().warn("the stream ended before it said what it holds, so nothing was written");
    write({});
  }
  if (writer_) writer_->close();
}

void SignalSink::init_class(GstElementClass* type) {
  init_sink_class(type, caps_of(MediaType::any_signal));
  GST_BASE_SINK_CLASS(type)->propose_allocation = [](GstBaseSink* base, GstQuery* query) -> gboolean {
    as<SignalSink>(base).sink_.propose_allocator(query);
    return TRUE;
  };
}

void SignalSink::start() {
  WritingSink::start();
  writer_context_.runs = segments_;
  segments_->clear();
  writer_context_.device = &stream().device();
  InputPort::Receiver& receiver = *this;
  sink_.start(input_.emplace(stream(), logger(), receiver), context());
}

void SignalSink::stop() noexcept {
  WritingSink::stop();
  downloading_ = {};
  downloader_.reset();
  sink_.stop();
  input_.reset();
}

void SignalSink::begin(const OpContext& context) {
  check_shape({context.input});
  // A file has one set of gains, so the downloader is kept once writing has begun.
  if (is_writing()) return;
  const Storage settings = stored();
  OpContext adapted = context;
  adapt(adapted.input.table);
  set_format({downloader_.emplace(adapted, settings).output(), settings.format});
}

void SignalSink::process(const Block& block) {
  const FrameSpan wanted = wanted_frames();
  const std::int64_t first = std::max(block.first_frame, wanted.first),
                     end = std::min(block.end_frame(), wanted.end);
  if (first >= end) return;
  Bytes next = downloader_->process(block.part(first - block.first_frame, end - first));
  stream().flush();
  complete();
  downloading_ = std::move(next);
  downloading_frames_ = {first, end};
  if (sink_.is_live() || stream().device().limits().blocks_ahead == 0) complete();
}

void SignalSink::complete() {
  if (!is_writing()) segments_->clear();
  if (downloading_.empty()) return;
  if (segments_->empty() || segments_->back().end != downloading_frames_.first)
    segments_->push_back(downloading_frames_);
  segments_->back().end = downloading_frames_.end;
  write(std::exchange(downloading_, {}).on_host(Access::read));
}

void SignalSink::drain(Ending ending) {
  complete();
  if (ending == Ending::end_of_stream) downloader_->drain();
}

void EventSink::stop() noexcept {
  WritingSink::stop();
  tracker_ = {};
}

void EventSink::render(GstBuffer* buffer) {
  configure();
  if (!has_format()) fail(ErrorCode::format, "events came without caps; set them on the source");
  if (gst_buffer_get_size(buffer) > 0) {
    const Mapped mapped(buffer);
    std::span<const std::byte> records = mapped.bytes();
    const auto frame_of = [](std::span<const std::byte> record) {
      return Decoder{"an event", record}.next<Event>().frame;
    };
    const FrameSpan wanted = wanted_frames();
    while (records.size() >= record_bytes_ && frame_of(records) < wanted.first)
      records = records.subspan(record_bytes_);
    while (records.size() >= record_bytes_ && frame_of(records.last(record_bytes_)) >= wanted.end)
      records = records.first(records.size() - record_bytes_);
    return write(records);
  }
  // Create the file even if these frames have no events, since that is a result too.
  if (GST_BUFFER_OFFSET_END(buffer) > GST_BUFFER_OFFSET(buffer)) write({});
}

void EventSink::follow(GstEvent* event) {
  tracker_.take(event);
  if (is_table_event(event) || GST_EVENT_TYPE(event) == GST_EVENT_EOS) configure();
}

void EventSink::configure() {
  auto format = tracker_.take_change(logger());
  if (!format) return;
  record_bytes_ = EventLayout(format->events.fields).record_bytes;
  set_format(std::move(*format));
}

}  // namespace dsp::gst
