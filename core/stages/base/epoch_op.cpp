#include "core/stages/base/epoch_op.h"

#include "core/engine/frame_queue.h"

namespace dsp {

OptionTable<EpochSettings> epoch_options(EpochOutput usual) {
  using Settings = EpochSettings;
  const Choices outputs{
      "EpochOutput",
      {{EpochOutput::single, "single", "Each event's own window, in the field data"},
       {EpochOutput::mean, "mean", "At the end of the stream, the fields mean and spread for each code"},
       {EpochOutput::running, "running", "After each event, the mean and spread so far for its code"}}};
  const OptionTable<TriggerSettings> shared = trigger_options();
  return join<Settings>(
      {number("before", &Settings::before_s, {-1e6, 1e6},
              "Time from the start of the window to the event, in seconds. If it is negative, the window "
              "starts after the event"),
       number("after", &Settings::after_s, {-1e6, 1e6},
              "Time from the event to the end of the window, in seconds"),
       choice("output", &Settings::output, outputs, "Whether to put out single windows or their mean")
           .reads_as(usual),
       text("reject-codes", &Settings::reject_codes,
            "Events that mark bad stretches, listed as for codes. A window that overlaps one is left out. "
            "The default takes texts such as BAD_blink and Bad Interval")},
      {shared.begin(), shared.end()});
}

EpochOp::EpochOp(const OpContext& context, const EpochSettings& settings, EpochPlan plan)
    : Op(context),
      plan_(plan),
      reach_{std::min<std::int64_t>(plan.reach.first, 0), std::max<std::int64_t>(plan.reach.end, 1)},
      grace_(context.is_live && context.markers ? input().rate.frames(settings.max_wait_s) : 0),
      triggers_(context, settings),
      rejecting_(settings.reject_codes),
      has_used_any_(context.predecessor.has_value()) {
  if (!triggers_.has_source())
    fail(ErrorCode::settings, "there are no events: set events-file or times, or link the input events");
  check_held_frames(fmt::format("before={} with after={}", settings.before_s, settings.after_s),
                    static_cast<double>(plan.rows * EpochMoments::floats_per_value), plan.columns);
}

std::string EpochOp::more_fields() const {
  const std::string shape = fmt::format("<f4[{}x{}]", plan_.rows, plan_.columns);
  return marker_fields(triggers_.characters()).substr(event_fields.size() + 1) +
         (plan_.output == EpochOutput::single
              ? fmt::format(",start:<f8,step:<f8,lost:<i8,data:{}", shape)
              : fmt::format(",start:<f8,step:<f8,count:<i8,mean:{0},spread:{0}", shape));
}

void EpochOp::begin_segment(std::int64_t first_frame) {
  if (segment_ && first_frame < segment_->end) {
    triggers_.rewind();
    rejected_.clear();
    segment_.reset();
  }
  if (!segment_) run_start_ = first_frame;
  segment_ = {first_frame, first_frame};
  reported_ = first_frame;
  is_in_segment_ = true;
  triggers_.check_against(*context().origin);
}

bool EpochOp::is_wanted(std::int64_t frame) const {
  // The margins' times have been rounded to nanoseconds.
  const double time_s = input().rate.seconds(frame) + 1e-9;
  return frame >= run_start_ && time_s >= context().origin->wanted_first_s &&
         time_s < context().origin->wanted_end_s;
}

void EpochOp::admit(Marker marker, Output& output) {
  if (rejecting_.includes(marker) && !triggers_.choice().names(marker)) {
    const std::int64_t frames = input().rate.frames(std::clamp(marker.duration_s, 0.0, 1e9));
    rejected_.push_back({marker.frame, marker.frame + std::max<std::int64_t>(frames, 1)});
    return;
  }
  if (!triggers_.is_chosen(marker)) return;
  if (marker.frame < 0 && is_wanted(0)) ++counts_.incomplete;
  if (!is_wanted(marker.frame)) return;
  if (marker.frame + reach_.first < segment_->first) {
    ++counts_.incomplete;
  } else if (marker.frame < reported_ - grace_) {
    ++counts_.late;
  } else if (marker.frame < reported_) {
    // The stream goes back for it, as that of the markers has done.
    Events events{marker.frame, marker.frame + 1};
    use(marker, events);
    if (!events.records.empty()) output.put(std::move(events));
  } else {
    // The clocks of live streams are corrected now and then, which may swap two markers.
    waiting_.insert(std::ranges::upper_bound(waiting_, marker.frame, {}, &Marker::frame), std::move(marker));
  }
}

void EpochOp::advance(FrameSpan frames, Output& output) {
  if (!is_in_segment_) begin_segment(frames.first);
  segment_->end = frames.end;
  // A file's losses all come at its start.
  for (const Fault& loss : context().losses->list(-HUGE_VAL, input().rate.seconds(frames.end)))
    losses_.add(loss);
  for (Marker& marker : triggers_.take_before(frames.end)) admit(std::move(marker), output);
  if (!postpones()) catch_up(output);
}

void EpochOp::catch_up(Output& output) {
  const std::int64_t complete = segment_->end - reach_.end + 1;
  Events events;
  for (; !waiting_.empty() && waiting_.front().frame < complete; waiting_.pop_front())
    use(waiting_.front(), events);
  report_until(complete, std::move(events), output);
  losses_.forget_before(input().rate.seconds(first_needed()));
  std::erase_if(rejected_, [&](FrameSpan span) { return span.end <= first_needed(); });
}

void EpochOp::use(const Marker& marker, Events& events) {
  const auto overlaps = [&](FrameSpan bad) {
    return bad.first < marker.frame + plan_.reach.end && marker.frame + plan_.reach.first < bad.end;
  };
  epoch_.values.assign(plan_.rows * plan_.columns, 0);
  epoch_.is_lost.assign(epoch_.values.size(), 0);
  if (std::ranges::any_of(rejected_, overlaps) || !cut(marker.frame, epoch_)) {
    ++counts_.rejected;
    return;
  }
  ++counts_.used;
  has_used_any_ = true;
  if (plan_.output == EpochOutput::single)
    return append(events, marker, std::ranges::count(epoch_.is_lost, 1), {epoch_.values});

  auto known = conditions_.find({marker.code, marker.text});
  if (known == conditions_.end()) {
    check_held_frames(
        fmt::format("a mean for each of {} codes", conditions_.size() + 1),
        static_cast<double>((conditions_.size() + 1) * plan_.rows * EpochMoments::floats_per_value),
        plan_.columns);
    known = conditions_
                .emplace(std::pair(marker.code, marker.text),
                         Condition{marker, EpochMoments(epoch_.values.size())})
                .first;
  }
  EpochMoments& moments = known->second.moments;
  moments.add(epoch_);
  if (!first_used_) first_used_ = marker.frame;
  if (plan_.output == EpochOutput::running)
    append(events, marker, moments.epochs(), {moments.mean(), moments.spread()});
}

void EpochOp::append(Events& events, const Marker& marker, std::int64_t count,
                     std::initializer_list<std::span<const float>> arrays) {
  check_held_frames("the windows of one block", static_cast<double>(events.more.size()) / sizeof(float), 1);
  if (!append_marker(events, marker, triggers_.characters())) ++counts_.cut_texts;
  events.records.back().channel = 0;
  const auto add = [&](auto values) {
    const auto bytes = std::as_bytes(std::span(values));
    events.more.insert(events.more.end(), bytes.begin(), bytes.end());
  };
  add(std::array{plan_.start_s, plan_.step_s});
  add(std::array{count});
  std::ranges::for_each(arrays, add);
}

void EpochOp::report_until(std::int64_t frame, Events events, Output& output) {
  if (frame <= reported_) return;
  events.first_frame = std::exchange(reported_, frame);
  events.end_frame = frame;
  if (plan_.output != EpochOutput::mean) return output.put(std::move(events));
  if (searched_.empty() || searched_.back().end != events.first_frame)
    searched_.push_back({events.first_frame});
  searched_.back().end = frame;
}

void EpochOp::put_means(Output& output) {
  for (const FrameSpan span : searched_) {
    Events events{span.first, span.end};
    if (first_used_ && span.first <= *first_used_ && *first_used_ < span.end) {
      for (auto& [kind, condition] : std::exchange(conditions_, {})) {
        condition.marker.frame = *first_used_;
        append(events, condition.marker, condition.moments.epochs(),
               {condition.moments.mean(), condition.moments.spread()});
      }
    }
    output.put(std::move(events));
  }
}

void EpochOp::drain(Ending ending, Output& output) {
  if (std::exchange(is_in_segment_, false)) {
    catch_up(output);
    counts_.incomplete += std::exchange(waiting_, {}).size();
    report_until(segment_->end, {}, output);
    forget_input();
    if (ending == Ending::end_of_stream) triggers_.check_end(segment_->end);
  }
  if (ending != Ending::end_of_stream || !segment_) return;
  put_means(output);
  tell_counts();
  reset();
}

void EpochOp::tell_counts() const {
  const Logger& logger = context().logger;
  logger.inform(fmt::format("{} windows were used, and {} rejected by reject or reject-codes", counts_.used,
                            counts_.rejected));
  if (counts_.incomplete > 0) {
    logger.warn(fmt::format(
        "{} events are left out, since their windows reach into a gap or beyond the start or the end",
        counts_.incomplete));
  }
  if (counts_.late > 0)
    logger.warn_of_loss(
        fmt::format("{} events are left out, since they came too late; raise max-wait", counts_.late));
  if (counts_.cut_texts > 0)
    logger.warn_of_loss(
        fmt::format("{} texts were cut to {} characters", counts_.cut_texts, triggers_.characters()));
  if (counts_.incomplete + counts_.late == 0 && !has_used_any_) {
    logger.warn(counts_.rejected > 0
                    ? fmt::format("all {} windows were rejected", counts_.rejected)
                    : fmt::format("no event {}lies between {:.6g} and {:.6g} s",
                                  triggers_.choice().empty() ? "" : "of those in codes ",
                                  input().rate.seconds(run_start_), input().rate.seconds(segment_->end)));
  }
}

void EpochOp::reset() {
  forget_input();
  triggers_.rewind();
  losses_.clear();
  segment_.reset();
  is_in_segment_ = false;
  waiting_.clear();
  rejected_.clear();
  counts_ = {};
  conditions_.clear();
  searched_.clear();
  first_used_.reset();
}

}  // namespace dsp
