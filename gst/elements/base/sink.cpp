#include "gst/elements/base/sink.h"

#include "gst/elements/base/provenance.h"

namespace dsp::gst {

void Sink::init_sink_class(GstElementClass* type, Medium input) {
  add_pad_template(type, GST_PAD_SINK, caps_of(input));
  GstBaseSinkClass* sink = GST_BASE_SINK_CLASS(type);
  sink->event = [](GstBaseSink* base, GstEvent* event) -> gboolean { return as<Sink>(base).event(event); };
  sink->render = [](GstBaseSink* base, GstBuffer* buffer) {
    auto& self = as<Sink>(base);
    if (!self.has_failed_ && !self.guarded([&] { self.render(buffer); })) self.has_failed_ = true;
    return self.has_failed_ ? GST_FLOW_ERROR : GST_FLOW_OK;
  };
}

Sink::Sink(GstElement* element) : Element(element) {
  // A sink that prerolls blocks a tee's other branches, which may hold seconds back.
  GstBaseSink* base = GST_BASE_SINK_CAST(element);
  gst_base_sink_set_async_enabled(base, FALSE);
  gst_base_sink_set_sync(base, FALSE);
  gst_base_sink_set_last_sample_enabled(base, FALSE);
  gst_base_sink_set_drop_out_of_segment(base, FALSE);
}

void Sink::start() {
  has_failed_ = false;
  check();
  writer_setup_ = {describe_provenance(element()), nullptr, notices()};
}

void Sink::stop() noexcept {
  guarded([&] { close(false); });
  format_.reset();
}

bool Sink::event(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (GST_EVENT_IS_SERIALIZED(event) && !has_failed_) {
    const bool is_taken = guarded([&] {
      take(event);
      if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP) close(type == GST_EVENT_EOS);
    });
    if (!is_taken) has_failed_ = true;
  }
  // A stream that was not written whole has not reached its end.
  if (has_failed_ && type == GST_EVENT_EOS) {
    gst_event_unref(event);
    return false;
  }
  return parent_class<GstBaseSinkClass>(element())->event(GST_BASE_SINK_CAST(element()), event);
}

void Sink::check_shape(const StreamFormat& format) const {
  if (!writer_) return;
  const auto describe = [](const StreamFormat& stream) {
    return fmt::format("{} channels at {} Hz{}{}", stream.signal.channels(), stream.signal.rate.hz(),
                       stream.fields.empty() ? "" : " with the fields ", stream.fields);
  };
  if (describe(format) != describe(*format_)) {
    fail(Fault::format,
         "the stream changed from {} to {}, which one file cannot hold; write each part in a run of its own",
         describe(*format_), describe(format));
  }
}

void Sink::set_format(StreamFormat format) {
  check_shape(format);
  if (!writer_) format_ = std::move(format);
}

void Sink::write(std::span<const std::byte> bytes) {
  if (!writer_ && has_pipeline_failed()) {
    notices().inform("nothing is written, since the pipeline failed before the first data");
    has_failed_ = true;
    return;
  }
  if (!writer_) writer_ = open(*format_);
  writer_->write(bytes);
}

void Sink::close(bool is_whole) {
  // However this ends, the next data starts a new file.
  const std::unique_ptr<Sink, void (*)(Sink*)> forget(this, [](Sink* self) { self->writer_.reset(); });
  if (!has_failed_) complete();
  // A source sends EOS after a failure too, and an empty file would then pass for a result.
  if (is_whole && !writer_ && !has_pipeline_failed()) {
    if (!format_)
      return notices().warn("the stream ended before it said what it holds, so nothing was written");
    write({});
  }
  if (writer_) writer_->close();
}

void SignalSink::init_class(GstElementClass* type) {
  init_sink_class(type, Medium::any_signal);
  GST_BASE_SINK_CLASS(type)->propose_allocation = [](GstBaseSink* base, GstQuery* query) -> gboolean {
    Inlet::propose_allocator(as<SignalSink>(base).context(), query);
    return TRUE;
  };
}

void SignalSink::start() {
  Sink::start();
  writer_setup_.device = &stream().device();
  Inlet::Receiver& receiver = *this;
  inlet_.emplace(GST_BASE_SINK_PAD(element()), stream(), notices(), receiver);
}

void SignalSink::stop() noexcept {
  Sink::stop();
  downloading_ = {};
  outlet_.reset();
  inlet_.reset();
}

void SignalSink::configure(const Setup& setup) {
  check_shape({setup.input});
  // A file has one set of gains, so its outlet stays.
  if (is_writing()) return;
  const Outlet::Settings settings = stored();
  Setup adapted = setup;
  adapt(adapted.input.table);
  set_format({outlet_.emplace(adapted, settings).output(), settings.format});
}

void SignalSink::process(const Block& block) {
  Bytes next = outlet_->process(block);
  stream().flush();
  complete();
  downloading_ = std::move(next);
  if (inlet_->is_live() || !stream().device().info().is_asynchronous()) complete();
}

void SignalSink::complete() {
  if (!downloading_.empty()) write(std::exchange(downloading_, {}).on_host(Access::read));
}

void SignalSink::drain(Ending ending) {
  complete();
  if (ending == Ending::end_of_stream) outlet_->drain();
}

void EventSink::stop() noexcept {
  Sink::stop();
  tracker_ = {};
}

void EventSink::render(GstBuffer* buffer) {
  configure();
  if (!has_format()) fail(Fault::format, "events came without caps; set them on the source");
  if (gst_buffer_get_size(buffer) > 0) return write(Mapped(buffer).bytes());
  // That some frames hold no events is a result too.
  if (GST_BUFFER_OFFSET_END(buffer) > GST_BUFFER_OFFSET(buffer)) write({});
}

void EventSink::take(GstEvent* event) {
  tracker_.take(event);
  if (is_table_event(event) || GST_EVENT_TYPE(event) == GST_EVENT_EOS) configure();
}

void EventSink::configure() {
  if (auto format = tracker_.take_news(notices())) set_format(std::move(*format));
}

}  // namespace dsp::gst
