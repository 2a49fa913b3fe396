#include "gst/base/writing/writing_sink.h"

#include <algorithm>
#include <chrono>

#include "core/io/file/byte_codec.h"
#include "core/io/file/input_file.h"
#include "core/run/provenance.h"
#include "gst/base/origin_events.h"
#include "gst/base/peers.h"
#include "gst/base/writing/provenance.h"

namespace dsp::gst {

void WritingSink::start() {
  Sink::start();
  wanted_ = {};
  origin_ = {};
  check();
  Provenance provenance = describe_provenance(element());
  pipeline_ = std::move(provenance.pipeline);
  writer_context_ = {std::move(provenance.json), nullptr, logger()};
  if (needs_device()) writer_context_.device = &stream().device();
  bus_watch_.emplace(element());
}

void WritingSink::stop() noexcept {
  guarded([&] {
    if (writer_) await_errors(element());
    close(false);
  });
  format_.reset();
  bus_watch_.reset();
}

void WritingSink::take(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  wanted_.take(event);
  if (const auto origin = parse_origin_event(event, pad())) origin_ = *origin;
  follow(event);
  if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_STOP) close(type == GST_EVENT_EOS);
  if (type == GST_EVENT_FLUSH_STOP) writer_context_.notes = std::make_shared<StreamNotes>();
}

void WritingSink::note_clock(std::int64_t running_origin) {
  if (writer_context_.notes->clock || origin_.timing == Timing::pending) return;
  const auto now_on = [](auto clock) {
    return std::chrono::duration<double>(decltype(clock)::now().time_since_epoch()).count();
  };
  const ClockTime now{now_on(std::chrono::system_clock()), now_on(std::chrono::steady_clock())};
  writer_context_.notes->clock = now.after(static_cast<double>(running_origin - running_time()) / GST_SECOND);
}

void WritingSink::check_shape(const StreamFormat& format) const {
  if (!writer_) return;
  const auto describe = [](const StreamFormat& stream) {
    return fmt::format("{} channels at {} Hz{}{}{}", stream.signal.channels(), stream.signal.rate.hz(),
                       stream.events.fields.empty() ? "" : " with the fields ", stream.events.fields,
                       stream.events.units > 0 ? fmt::format(" and {} units", stream.events.units) : "");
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

void WritingSink::spare_live_recordings(SinkSettings& settings) const {
  if (!live_recordings_.contains(settings.location) || !exists_at(settings.location)) return;
  const std::filesystem::path first =
      settings.location.has_filename() ? settings.location : settings.location.parent_path();
  // The number goes before all endings, since readers know a SpikeGLX stream by those.
  const std::string name = first.filename();
  const std::size_t dot = std::min(name.find('.', 1), name.size());
  for (int number = 2; exists_at(settings.location); ++number)
    settings.location =
        first.parent_path() / fmt::format("{}-{}{}", name.substr(0, dot), number, name.substr(dot));
}

void WritingSink::begin_file(std::int64_t first_frame) {
  writer_context_.report = report_ = std::make_shared<PipelineReport>(element(), *bus_watch_);
  writer_context_.metadata = metadata_at(element());
  writer_context_.history = history_of_run(pipeline_, inputs_at(element()), logger());
  writer_context_.sorted_units = sorted_units_at(element());
  if (origin_.source_rate != format_->signal.rate) writer_context_.notes->source_rate = origin_.source_rate;
  writer_context_.first_frame = first_frame;
  writer_context_.is_live = is_upstream_live(pad());
  writer_context_.has_row_events =
      std::ranges::any_of(elements_in_pipeline(element()), [](const auto& other) {
        const auto* sink = dynamic_cast<const WritingSink*>(of(other.get()));
        return sink && sink->counts_rows();
      });
  writer_ = open(*format_);
}

void WritingSink::write(FrameSpan frames, std::span<const std::byte> bytes) {
  if (!writer_ && has_pipeline_failed()) {
    logger().inform("nothing is written, since the pipeline failed before the first data");
    has_failed_ = true;
    return;
  }
  if (!writer_) begin_file(frames.first);
  if (frames.end > frames.first) writer_->announce(frames);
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
    write({}, {});
  }
  if (!writer_) return;
  if (is_whole) report_->reach_end();
  writer_->close();
}

void SignalSink::init_class(GstElementClass* type) {
  init_sink_class(type, caps_of(MediaType::any_signal));
  GST_BASE_SINK_CLASS(type)->propose_allocation = [](GstBaseSink* base, GstQuery* query) -> gboolean {
    as<SignalSink>(base).sink_.propose_allocator(query);
    return TRUE;
  };
  static const auto usual_query = GST_BASE_SINK_CLASS(g_type_class_ref(GST_TYPE_BASE_SINK))->query;
  GST_BASE_SINK_CLASS(type)->query = [](GstBaseSink* base, GstQuery* query) -> gboolean {
    if (asks_if_faults_are_wanted(query, FaultUse::listing)) return as<SignalSink>(base).screens();
    return usual_query(base, query);
  };
}

void SignalSink::start() {
  WritingSink::start();
  InputPort::Receiver& receiver = *this;
  sink_.start(input_.emplace(stream(), logger(), receiver), context(), [this](std::int64_t /*time*/) {
    if (sink_.is_live()) note_clock(sink_.clock().running_origin());
  });
}

void SignalSink::stop() noexcept {
  if (downloader_ && !has_pipeline_failed()) guarded([&] { downloader_->drain(); });
  WritingSink::stop();
  downloading_ = {};
  downloader_.reset();
  default_gain_.reset();
  listing_.reset();
  sink_.stop();
  input_.reset();
}

void SignalSink::begin(const OpContext& context) {
  check_shape({context.input});
  // A file has one set of gains, so the downloader is kept once writing has begun.
  if (is_writing()) return;
  const Storage settings = stored();
  OpContext adapted = context;
  const bool chooses_gain = settings.gain == 0 && !traits(settings.format).is_float;
  if (chooses_gain) make_room_for_offsets(adapted.input.table, arriving_, settings.format);
  adapt(adapted.input.table);
  default_gain_.reset();
  if (chooses_gain) {
    default_gain_.emplace(adapted, settings.format);
    adapted.logger = {.warn = [this](const std::string& words) { default_gain_->on_clipping(words); }};
    // The first clipped sample must stop the run, also if it is from a file.
    adapted.origin = std::make_shared<Origin>();
  }
  Signal signal = downloader_.emplace(adapted, settings).output();
  // Counts that are stored as they came still saturate at the same rails.
  for (std::size_t index = 0; index < signal.channels(); ++index) {
    const Channel& before = arriving_.at(index);
    Channel& channel = signal.table[index];
    channel.adc_limit = channel.gain == before.gain && channel.offset == before.offset ? before.adc_limit : 0;
  }
  listing_.begin(signal);
  set_format({std::move(signal), settings.format});
}

void SignalSink::take_faults(const Faults& faults) {
  writer_context_.notes->add(faults);
  listing_.take(faults);
}

void SignalSink::process(const Block& block) {
  listing_.follow({block.first_frame, block.end_frame()}, input_->origin(), *writer_context_.notes);
  const FrameSpan wanted = wanted_frames();
  const std::int64_t first = std::max(block.first_frame, wanted.first),
                     end = std::min(block.end_frame(), wanted.end);
  if (first >= end) return;
  const Block part = block.part(first - block.first_frame, end - first);
  Bytes next = downloader_->process(part);
  if (default_gain_) default_gain_->watch(part, downloader_->output().table);
  stream().flush();
  complete();
  downloading_ = std::move(next);
  downloading_frames_ = {first, end};
  if (sink_.is_live() || stream().device().limits().blocks_ahead == 0) complete();
}

void SignalSink::complete() {
  if (!downloading_.empty())
    write(downloading_frames_, std::exchange(downloading_, {}).on_host(Access::read));
}

void SignalSink::drain(Ending ending) {
  complete();
  listing_.drain(input_->origin(), *writer_context_.notes);
  if (ending != Ending::end_of_stream) return;
  if (screens()) listing_.report(logger());
  downloader_->drain();
  if (default_gain_) default_gain_->finish();
}

void EventSink::stop() noexcept {
  WritingSink::stop();
  tracker_ = {};
  first_frame_.reset();
}

void EventSink::render(GstBuffer* buffer) {
  configure();
  if (!has_format()) fail(ErrorCode::format, "events came without caps; set them on the source");
  const FrameSpan wanted = wanted_frames();
  FrameSpan frames;
  if (GST_BUFFER_OFFSET_IS_VALID(buffer) && GST_BUFFER_OFFSET_END_IS_VALID(buffer)) {
    frames = {std::max(static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)), wanted.first),
              std::min(static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(buffer)), wanted.end)};
    if (frames.end < frames.first) return;
    if (!first_frame_) first_frame_ = frames.first;
  }
  if (const GstClockTime time = gst_segment_to_running_time(&GST_BASE_SINK(element())->segment,
                                                            GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
      is_live_ && frames.end > frames.first && GST_CLOCK_TIME_IS_VALID(time))
    note_clock(static_cast<std::int64_t>(time) -
               nanoseconds(rate_, static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer))));
  // Frames without events create the file too, since that is a result.
  if (gst_buffer_get_size(buffer) == 0 && frames.end == frames.first) return;
  if (!is_writing()) write({first_frame_.value_or(0), first_frame_.value_or(0)}, {});
  if (gst_buffer_get_size(buffer) == 0) return write(frames, {});

  const Mapped mapped(buffer);
  std::span<const std::byte> records = mapped.bytes();
  const auto frame_of = [](std::span<const std::byte> record) {
    return Decoder{"an event", record}.next<Event>().frame;
  };
  while (records.size() >= record_bytes_ && frame_of(records) < wanted.first)
    records = records.subspan(record_bytes_);
  while (records.size() >= record_bytes_ && frame_of(records.last(record_bytes_)) >= wanted.end)
    records = records.first(records.size() - record_bytes_);
  write(frames, records);
}

void EventSink::follow(GstEvent* event) {
  tracker_.take(event);
  if (const Faults* faults = parse_faults_event(event)) writer_context_.notes->add(*faults);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) first_frame_.reset();
  if (is_table_event(event) || GST_EVENT_TYPE(event) == GST_EVENT_EOS) configure();
}

void EventSink::configure() {
  auto format = tracker_.take_change(logger());
  if (!format) return;
  record_bytes_ = EventLayout(format->events.fields).record_bytes;
  rate_ = format->signal.rate;
  is_live_ = is_upstream_live(pad());
  set_format(std::move(*format));
}

}  // namespace dsp::gst
