#include "core/engine/input_port.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {

void InputPort::configure(const StreamFormat& format) {
  StreamFormat amended = format;
  receiver_.amend(amended.signal.table);
  if (amended == format_) return;
  end_segment(Ending::gap);

  format_ = std::move(amended);
  const std::optional<Signal> before = uploader_ ? std::optional(uploader_->output()) : std::nullopt;
  if (uploader_) uploader_->drain();
  uploader_.reset();
  is_watch_decided_ = false;
  OpContext context{stream_, format_->signal, format_->is_live, logger_, format_->events, origin_};
  if (format_->holds_events()) return receiver_.begin(context);

  is_physical_ =
      format_->format == SampleFormat::f32 &&
      std::ranges::all_of(context.input.table, [](const Channel& c) { return c.gain == 1 && c.offset == 0; });
  context.input = uploader_.emplace(context, format_->format).output();
  if (context.input != before) receiver_.begin(context);
}

void InputPort::push(StoredBlock block) {
  if (!uploader_) fail(ErrorCode::format, "samples came, but no signal was announced");
  const std::size_t frame_bytes = format_->frame_bytes();
  if (block.size_bytes() % frame_bytes != 0)
    fail(ErrorCode::format, "{} bytes are not whole frames of {} bytes", block.size_bytes(), frame_bytes);
  if (block.size_bytes() == 0) return;
  advance(block.first_frame, block.first_frame + static_cast<std::int64_t>(block.size_bytes() / frame_bytes));
  const Block converted = to_block(block);
  // A source can then reuse its memory while the stages run.
  block = {};
  pass_on(converted);
}

void InputPort::pass_on(const Block& converted) {
  if (converted.empty()) return;
  if (!std::exchange(is_watch_decided_, true)) {
    if (watch_) receiver_.take_faults({converted.channels, {{Fault::Kind::restart}}});
    watch_.reset();
    if (!origin_->is_watched && receiver_.has_use_for_faults())
      watch_.emplace(stream_, format_->signal, format_->format, format_->is_live);
  }
  if (!watch_) return receiver_.process(converted);
  const FaultWatch::Checked checked = watch_->push(converted);
  pass_on(checked);
  if (checked.blocks.empty()) receiver_.wait(converted.first_frame);
}

void InputPort::release() {
  if (watch_) pass_on(watch_->release());
}

void InputPort::pass_on(const FaultWatch::Checked& checked) {
  if (!checked.faults.list.empty()) receiver_.take_faults(checked.faults);
  for (const Block& block : checked.blocks) receiver_.process(block);
}

void InputPort::note(const Faults& faults) {
  // Another number of channels means that a stock element has rearranged them.
  if (uploader_ && faults.channels == format_->signal.channels()) receiver_.take_faults(faults);
}

Origin InputPort::origin() const {
  Origin origin = *origin_;
  origin.is_watched = origin.is_watched || watch_;
  return origin;
}

Block InputPort::to_block(const StoredBlock& stored) {
  if (stored.bytes.empty()) return uploader_->process(stored.borrowed, stored.first_frame);
  if (stored.was_block && is_physical_ && !uploader_->is_waiting() &&
      stored.bytes.offset_bytes() % sizeof(float) == 0)
    return {stored.bytes.as<float>(), format_->signal.channels(), stored.first_frame};
  return uploader_->process(stored.bytes, stored.first_frame);
}

void InputPort::push(const Events& events) {
  if (!format_ || !format_->holds_events()) fail(ErrorCode::format, "events came, but none were announced");
  std::int64_t earliest = events.first_frame;
  for (const Event& event : events.records) {
    if (event.frame < earliest || event.frame >= events.end_frame || event.channel < 0 ||
        event.channel >= std::ssize(format_->signal.table))
      fail(ErrorCode::format,
           "the event at frame {} on channel {} is out of order, or outside its buffer or the channels",
           event.frame, event.channel);
    earliest = event.frame;
  }
  // A detector that is still learning has nothing to say, and may go on from a later frame.
  if (events.first_frame == events.end_frame) return receiver_.wait(events.first_frame);
  advance(events.first_frame, events.end_frame);
  receiver_.take(events);
}

void InputPort::advance(std::int64_t first_frame, std::int64_t end_frame) {
  if (next_frame_ && *next_frame_ != first_frame) jump(*next_frame_, first_frame);
  next_frame_ = end_frame;
}

void InputPort::jump(std::int64_t expected_frame, std::int64_t next_frame) {
  end_segment(Ending::gap);
  // Of a gap in events, the stage that found them has warned already.
  if (!uploader_) return;
  logger_.warn_of_loss(
      (next_frame < expected_frame
           ? fmt::format("the stream goes back from frame {} to frame {}", expected_frame, next_frame)
           : fmt::format("{} frames are missing from frame {} on", next_frame - expected_frame,
                         expected_frame)) +
      "; the frames on either side are processed apart");
}

void InputPort::end_segment(Ending ending) {
  if (!format_) return;
  if (uploader_) pass_on(uploader_->end_segment());
  if (watch_) pass_on(watch_->drain());
  // At the end, an op may still hold what came before a gap, and may have to say that nothing came at all.
  if (std::exchange(next_frame_, std::nullopt) || ending == Ending::end_of_stream) receiver_.drain(ending);
  if (uploader_ && ending == Ending::end_of_stream) uploader_->drain();
}

void InputPort::flush() {
  // What an op learns must not depend on whether its device holds a block back.
  release();
  next_frame_.reset();
  if (uploader_) uploader_->reset();
  if (watch_) watch_->reset();
  receiver_.reset();
}

}  // namespace dsp
