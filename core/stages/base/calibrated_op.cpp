#include "core/stages/base/calibrated_op.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"

namespace dsp {
namespace {

/// By default a queue holds at most 1 s. So once this much has followed the first block, a stage behind a
/// queue has had that block too.
constexpr double longest_queue_s = 2;

}  // namespace

CalibratedOp::CalibratedOp(const OpContext& context, const CalibrationSettings& settings, bool is_given,
                           Screening screening)
    : Op(context), settings_(settings), has_learned_(is_given), must_adopt_(context.model && !is_given) {
  if (context.model) settings_.save_file.clear();
  if (!settings_.save_file.empty()) settings_.destination(context).check();
  if (is_given || context.model) return;
  const std::int64_t frames =
      std::max<std::int64_t>(input().rate.frames(settings.opening_s()), settings.calibration_s ? 0 : 2);
  if (frames < 1) {
    fail(ErrorCode::settings, "calibration={} is shorter than one frame ({} s)", settings.opening_s(),
         input().rate.seconds(1));
  }
  check_held_frames(fmt::format("calibration={}", settings.opening_s()), static_cast<double>(frames),
                    input().channels());
  wanted_frames_ = target_frames_ = frames;
  if (settings.screen) filter_.emplace(context, wanted_frames_, screening == Screening::all);
  frames_.emplace(stream(), input().channels());
}

Replay::Pieces CalibratedOp::pieces_of(double recorded_s) const {
  const auto channels = static_cast<double>(input().channels());
  if (recorded_s <= 12 && recorded_s * input().rate.hz() * channels <= 0x1p25) return {1, 2 * recorded_s};
  // Two seconds of a slow signal are too few frames. It gets more, within a small share of the work.
  const double enough_frames = std::min(20000.0, 0x1p26 / channels),
               affordable_s = std::max(18.0, 0.03 * recorded_s);
  const auto frames = static_cast<std::size_t>(
      std::max(input().rate.frames(std::min(enough_frames / input().rate.hz(), affordable_s)),
               static_cast<std::int64_t>(wanted_frames_)));
  const std::size_t count = std::min<std::size_t>(20, frames);
  // The step from one piece to the next must not look like an artefact.
  const std::size_t unit = filter_ && frames / count >= filter_->piece_frames() ? filter_->piece_frames() : 1;
  return {count, input().rate.seconds(static_cast<std::int64_t>(round_up(divide_up(frames, count), unit)))};
}

void CalibratedOp::learn_from(const Replay& replay) {
  Replay::Pieces pieces = pieces_of(replay.recorded_s());
  const auto gather = [&] {
    if (filter_) filter_->reset();
    gathered_.reset();
    gathered_ = replay.gather(pieces, *context().origin, stream());
    if (!gathered_->frames.empty() && gathered_->frames.channels != input().channels())
      fail(ErrorCode::read, "the recording has changed while it was being read");
  };
  gather();
  if (gathered_->frames.empty()) return;
  // Make up for flat pieces with more pieces.
  const std::size_t all = gathered_->frames.frames(),
                    sound = all - (filter_ ? filter_->count_flat(gathered_->frames) : 0);
  const std::size_t times =
      std::min({all / std::max<std::size_t>(sound, 1), std::size_t{8}, max_held_frames() / all});
  if (times > 1 && static_cast<double>(pieces.count) * pieces.each_s < replay.recorded_s()) {
    pieces.count *= times;
    gather();
    if (gathered_->frames.empty()) return;
  }
  frames_.reset();
  Losses losses;
  for (const Fault& fault : gathered_->faults) losses.add(fault);
  has_learned_ = learn(sound_frames(gathered_->frames, gathered_->spans, losses));
}

Block CalibratedOp::sound_frames(const Block& frames, const Spans& places, const Losses& losses) {
  const FrameSpan all{0, static_cast<std::int64_t>(frames.frames())};
  Spans rows = filter_ ? filter_->clean_rows(frames) : Spans{all};
  // A channel that is lost most of the time must not take the frames of the others with it.
  for (const bool on_any : {true, false}) {
    Spans lost;
    for (std::int64_t row = 0; const FrameSpan place : places) {
      for (const auto& [first, end] : losses.within(place, input().rate, on_any))
        append_span(lost, {row + first - place.first, row + end - place.first});
      row += place.end - place.first;
    }
    Spans sound = common_spans(rows, spans_without(all, lost));
    if (sound.empty() || (on_any && 2 * frames_in(sound) < frames_in(rows))) continue;
    rows = std::move(sound);
    break;
  }
  if (frames_in(rows) == all.end) return frames;
  const Block joined{Buffer<float>(device(), frames_in(rows) * frames.channels), frames.channels,
                     frames.first_frame};
  for (std::size_t done = 0; const auto& [first, end] : rows) {
    copy(stream(), frames.part(first, end - first).samples, joined.after(done).samples);
    done += end - first;
  }
  return joined;
}

// A quarter of the limit, since a growing queue needs room for both its old and its new storage.
std::size_t CalibratedOp::max_held_frames() const {
  return std::max(wanted_frames_, limits::held_bytes / 4 / (input().channels() * sizeof(float)));
}

void CalibratedOp::process(const Block& block, Output& output) {
  if (std::exchange(must_adopt_, false)) adopt(*context().model);
  if (!std::exchange(has_begun_, true) && frames_) {
    if (const Replay* replay = settings_.replay(context())) learn_from(*replay);
    keeps_gathered_until_ = block.end_frame() + input().rate.frames(longest_queue_s);
  }
  if (block.first_frame > keeps_gathered_until_) gathered_.reset();
  Block rest = block;
  if (!frames_) save();
  largest_block_ = std::max(largest_block_, block.frames());
  while (frames_ && !rest.empty()) {
    const Block taken = rest.first(std::min(rest.frames(), target_frames_ - frames_->frames()));
    hold(taken);
    rest = rest.after(taken.frames());
    if (context().is_live) skip(taken);
    if (has_enough()) finish_learning(output);
  }
  if (!rest.empty()) apply(rest, output);
  block_done(block, output);
}

bool CalibratedOp::has_enough() {
  if (filter_ && frames_->frames() == target_frames_)
    target_frames_ = std::min(wanted_frames_ + filter_->count_flat(frames_->all()), max_held_frames());
  return frames_->frames() >= target_frames_;
}

void CalibratedOp::drain(Ending ending, Output& output) {
  if (frames_ && ending == Ending::gap) {
    if (!held_.empty()) held_.back().ends_segment = true;
    return;
  }
  if (frames_ && frames_->empty()) {
    context().logger.warn("the stream ended before there was anything to calibrate on");
    return;
  }
  if (frames_ && context().is_live)
    context().logger.warn("the live stream ended during the calibration, so none of it was processed");
  if (frames_) finish_learning(output);
  end_segment(output);
  segment_done(output);
  if (ending != Ending::end_of_stream) return;
  gathered_.reset();
  stream_done();
}

void CalibratedOp::reset() {
  if (frames_) frames_->clear();
  if (filter_) filter_->reset();
  target_frames_ = wanted_frames_;
  held_.clear();
  gathered_.reset();
  forget_segment();
}

void CalibratedOp::hold(const Block& block) {
  frames_->reserve(wanted_frames_);
  frames_->append(block);
  if (held_.empty() || held_.back().ends_segment) held_.push_back({block.first_frame, 0});
  held_.back().frames += block.frames();
}

void CalibratedOp::finish_learning(Output& output) {
  Block rest = frames_->all();
  const std::vector<Held> segments = std::exchange(held_, {});
  frames_.reset();
  Spans places;
  for (const Held& segment : segments)
    places.push_back({segment.first_frame, segment.first_frame + static_cast<std::int64_t>(segment.frames)});
  has_learned_ = learn(sound_frames(rest, places, *context().losses));
  save();
  if (context().is_live) {
    context().logger.inform(
        fmt::format("calibrated on the first {:.3g} s, which were dropped because the stream is live",
                    input().rate.seconds(static_cast<std::int64_t>(rest.frames()))));
    return;
  }
  // Process the held frames in blocks no larger than the input's, so that later stages need not allocate huge
  // ones.
  const std::size_t piece = std::max<std::size_t>(largest_block_, 256);
  for (const Held& segment : segments) {
    rest.first_frame = segment.first_frame;
    for (std::size_t done = 0; done < segment.frames; done += piece)
      apply(rest.part(done, std::min(piece, segment.frames - done)), output);
    if (segment.ends_segment) {
      end_segment(output);
      segment_done(output);
    }
    rest = rest.after(segment.frames);
  }
}

void CalibratedOp::save() {
  if (settings_.save_file.empty() || !has_learned_ || std::exchange(is_saved_, true)) return;
  save_parameters(settings_.destination(context()), learned());
}

}  // namespace dsp
