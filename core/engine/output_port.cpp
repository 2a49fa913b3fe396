#include "core/engine/output_port.h"

namespace dsp {

void OutputPort::configure(const OpContext& context, const std::optional<Storage>& storage) {
  if (downloader_) downloader_->drain();
  format_ = {context.input, SampleFormat::f32, context.events, context.is_live};
  if (storage) {
    format_.signal = downloader_.emplace(context, *storage).output();
    format_.format = storage->format;
  }
  next_.configure(format_);
}

void OutputPort::tell_table(const ChannelTable& table) {
  format_.signal.table = table;
  next_.configure(format_);
}

void OutputPort::tell_units(std::size_t units) {
  if (format_.holds_events() && std::exchange(format_.events.units, units) != units) next_.configure(format_);
}

void OutputPort::prepare_output() {
  if (before_output_) std::exchange(before_output_, nullptr)();
}

void OutputPort::put(Block block) {
  prepare_output();
  if (!losses_->empty()) losses_->forget_before(format_.signal.rate.seconds(block.first_frame));
  StoredBlock stored{.first_frame = block.first_frame,
                     .bytes = downloader_ ? downloader_->process(block) : block.samples.as<std::byte>(),
                     .was_block = !downloader_};
  // With no other reference to the samples, an element that writes in place needs no copy.
  block = {};
  next_.push(std::move(stored));
}

void OutputPort::put(Events events) {
  if (!losses_->empty()) {
    const Rate rate = format_.signal.rate;
    events.erase_if([&](const Event& event) {
      return !keeps_lost_ && losses_->includes(event.channel, rate.seconds(event.frame));
    });
    losses_->forget_before(rate.seconds(events.first_frame));
  }
  if (events_ && events_->end_frame != events.first_frame) send_events();
  if (!events_) {
    events_ = std::move(events);
    return;
  }
  events_->end_frame = events.end_frame;
  events_->records.insert(events_->records.end(), events.records.begin(), events.records.end());
  events_->more.insert(events_->more.end(), events.more.begin(), events.more.end());
}

void OutputPort::end_block(std::int64_t first_frame) {
  if (!format_.holds_events()) return;
  const std::int64_t frame = events_end_.value_or(first_frame);
  if (!events_) events_ = {frame, frame};
  send_events();
}

void OutputPort::end_segment(Ending ending) {
  if (events_) send_events();
  if (downloader_ && ending == Ending::end_of_stream) downloader_->drain();
}

void OutputPort::flush() {
  events_.reset();
  events_end_.reset();
}

void OutputPort::send_events() {
  const Events events = *std::exchange(events_, std::nullopt);
  events_end_ = events.end_frame;
  if (events.end_frame > events.first_frame) prepare_output();
  next_.push(events);
}

}  // namespace dsp
