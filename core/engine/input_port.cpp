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
  report();
  uploader_.reset();
  is_watch_decided_ = false;
  OpContext context{stream_, format_->signal, format_->is_live, logger_, format_->events, origin_};
  if (format_->holds_events()) return receiver_.begin(context);

  is_physical_ =
      format_->format == SampleFormat::f32 &&
      std::ranges::all_of(context.input.table, [](const Channel& c) { return c.gain == 1 && c.offset == 0; });
  context.input = uploader_.emplace(context, format_->format).output();
  bridge_.emplace(context);
  if (context.input != before) receiver_.begin(context);
}

void InputPort::push(StoredBlock block) {
  if (!uploader_) fail(ErrorCode::format, "samples came, but no signal was announced");
  const std::size_t frame_bytes = format_->frame_bytes();
  if (block.size_bytes() % frame_bytes != 0)
    fail(ErrorCode::format, "{} bytes are not whole frames of {} bytes", block.size_bytes(), frame_bytes);
  if (block.size_bytes() == 0) return;
  const std::int64_t first_frame = block.first_frame,
                     lost_from =
                         advance(first_frame,
                                 first_frame + static_cast<std::int64_t>(block.size_bytes() / frame_bytes));
  const bool is_ready = block.was_block && is_physical_ && !uploader_->is_waiting() &&
                        block.bytes.offset_bytes() % sizeof(float) == 0;
  const Block converted = is_ready ? Block{block.bytes.as<float>(), format_->signal.channels(), first_frame}
                          : block.bytes.empty() ? uploader_->process(block.borrowed, first_frame)
                                                : uploader_->process(block.bytes, first_frame);
  // A source can then reuse its memory while the stages run.
  block = {};
  if (lost_from < first_frame) {
    const Block line = bridge_->span(lost_from, converted);
    const Rate rate = format_->signal.rate;
    tell({{Fault::Kind::bridged, Fault::all_channels, rate.seconds(lost_from), rate.seconds(first_frame)}});
    pass_on(line, {{lost_from, first_frame}});
  }
  can_bridge_ = !is_ready && !converted.empty() && origin_->bridge_s > 0;
  if (can_bridge_) bridge_->follow(converted);
  pass_on_converted(converted);
}

void InputPort::tell(std::vector<Fault> faults) {
  if (!faults.empty()) receiver_.take_faults({format_->signal.channels(), std::move(faults)});
}

void InputPort::pass_on_converted(const Block& block) {
  const Rate rate = format_->signal.rate;
  std::vector<Fault> faults = uploader_->take_losses(), steps;
  Spans lost;
  for (const Fault& fault : faults) {
    const FrameSpan run = frames_of(fault, rate);
    if (fault.channel == Fault::all_channels)
      append_span(lost, {std::max(run.first, block.first_frame), run.end});
    // The signal has moved on meanwhile, so all but the shortest runs end in a step.
    constexpr std::int64_t max_smooth_frames = 2;
    if (run.end - run.first > max_smooth_frames)
      steps.push_back({Fault::Kind::disturbance, fault.channel, fault.first_s, fault.last_s});
  }
  faults.insert(faults.end(), steps.begin(), steps.end());
  tell(std::move(faults));
  pass_on(block, lost);
}

void InputPort::pass_on(const Block& block, const Spans& lost) {
  if (block.empty()) return;
  if (!std::exchange(is_watch_decided_, true)) {
    if (watch_) tell({{Fault::Kind::restart}});
    watch_.reset();
    const bool screens = !origin_->is_watched && receiver_.has_use_for_faults();
    watches_for_files_ =
        !screens && !origin_->is_watched && !origin_->is_watched_for_files && receiver_.feeds_file();
    if (screens || watches_for_files_)
      watch_.emplace(stream_, format_->signal, format_->format, format_->is_live);
  }
  if (!watch_) return receiver_.process(block);
  // The watch must not see frames that were made up, since it would take them for flat ones.
  Block rest = block;
  const auto take_until = [&](std::int64_t frame) {
    const std::size_t frames = frame - rest.first_frame;
    return std::exchange(rest, rest.after(frames)).first(frames);
  };
  for (const FrameSpan span : lost) {
    if (span.first > rest.first_frame) pass_on(watch_->push(take_until(span.first)));
    pass_on(watch_->drain());
    receiver_.process(take_until(span.end));
  }
  if (rest.empty()) return;
  FaultWatch::Checked checked = watch_->push(rest);
  const bool waits = checked.blocks.empty();
  pass_on(std::move(checked));
  if (waits) receiver_.wait(rest.first_frame);
}

void InputPort::release() {
  if (watch_) pass_on(watch_->release());
}

void InputPort::pass_on(FaultWatch::Checked checked) {
  for (Fault& fault : checked.faults.list) {
    if (!watches_for_files_ || fault.kind != Fault::Kind::swing) continue;
    // A square wave, or clipped sound, that is mixed and saved must come out as arithmetic says.
    if (fault.is_certain && !format_->signal.table[fault.channel].unit.empty()) continue;
    fault.kind = Fault::Kind::spoiled;
    fault.is_certain = false;
  }
  if (!checked.faults.list.empty()) receiver_.take_faults(checked.faults);
  for (const Block& block : checked.blocks) receiver_.process(block);
}

void InputPort::note(const Faults& faults) {
  // Another number of channels means that a stock element has rearranged them.
  if (!format_ || faults.channels != format_->signal.channels()) return;
  std::ranges::copy_if(faults.list, std::back_inserter(known_gaps_),
                       [&](const Fault& fault) { return fault.kind == Fault::Kind::gap; });
  receiver_.take_faults(faults);
}

Origin InputPort::origin() const {
  Origin origin = *origin_;
  origin.is_watched = origin.is_watched || (watch_ && !watches_for_files_);
  origin.is_watched_for_files = origin.is_watched_for_files || watches_for_files_;
  if (!origin.source_rate && format_) origin.source_rate = format_->signal.rate;
  return origin;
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

std::int64_t InputPort::advance(std::int64_t first_frame, std::int64_t end_frame) {
  const std::int64_t expected = next_frame_.value_or(first_frame);
  const bool is_bridged = expected != first_frame && jump(expected, first_frame);
  next_frame_ = end_frame;
  std::erase_if(known_gaps_,
                [&](const Fault& gap) { return gap.last_s < format_->signal.rate.seconds(first_frame - 1); });
  return is_bridged ? expected : first_frame;
}

bool InputPort::take_known_gap(std::int64_t expected_frame, std::int64_t next_frame) {
  // Windows and changes of rate move a gap's edges.
  const Rate rate = format_->signal.rate;
  const auto known = std::ranges::find_if(known_gaps_, [&](const Fault& gap) {
    return gap.first_s <= rate.seconds(std::max(expected_frame, next_frame) + 1) &&
           gap.last_s >= rate.seconds(std::min(expected_frame, next_frame) - 1);
  });
  if (known == known_gaps_.end()) return false;
  known_gaps_.erase(known_gaps_.begin(), known + 1);
  return true;
}

bool InputPort::jump(std::int64_t expected_frame, std::int64_t next_frame) {
  const Rate rate = format_->signal.rate;
  const bool is_known = take_known_gap(expected_frame, next_frame);
  if (!is_known && can_bridge_ && next_frame_ == expected_frame && next_frame > expected_frame &&
      next_frame - expected_frame <= rate.whole_frames(origin_->bridge_s))
    return true;
  end_segment(Ending::gap);
  // Of a gap in events, the stage that found them has warned already.
  if (is_known || !uploader_) return false;
  logger_.warn_of_loss(
      (next_frame < expected_frame
           ? fmt::format("the stream goes back from frame {} to frame {}", expected_frame, next_frame)
           : fmt::format("{} frames are missing from frame {} on", next_frame - expected_frame,
                         expected_frame)) +
          "; the frames on either side are processed apart",
      true);
  tell({{Fault::Kind::gap, Fault::all_channels, rate.seconds(std::min(expected_frame, next_frame)),
         rate.seconds(std::max(expected_frame, next_frame))}});
  return false;
}

void InputPort::end_segment(Ending ending) {
  if (!format_) return;
  if (uploader_) pass_on_converted(uploader_->end_segment());
  if (watch_) pass_on(watch_->drain());
  // At the end, an op may still hold what came before a gap, and may have to say that nothing came at all.
  if (std::exchange(next_frame_, std::nullopt) || ending == Ending::end_of_stream) receiver_.drain(ending);
  if (ending == Ending::end_of_stream) report();
}

void InputPort::report() {
  if (!uploader_) return;
  uploader_->drain();
  bridge_->report();
}

void InputPort::flush() {
  // What an op learns must not depend on whether its device holds a block back.
  release();
  next_frame_.reset();
  known_gaps_.clear();
  if (uploader_) uploader_->reset();
  if (watch_) watch_->reset();
  receiver_.reset();
}

}  // namespace dsp
