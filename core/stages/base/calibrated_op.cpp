#include "core/stages/base/calibrated_op.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {

CalibratedOp::CalibratedOp(const OpContext& context, const CalibrationSettings& settings, bool is_given,
                           Screening screening)
    : Op(context), settings_(settings), has_learned_(is_given) {
  if (!settings.save_file.empty()) settings.destination(context).check();
  if (is_given) return;
  const std::int64_t frames = input().rate.frames(settings.calibration_s);
  if (!(settings.calibration_s > 0) || frames < 1) {
    fail(ErrorCode::settings, "calibration={} is shorter than one frame ({} s)", settings.calibration_s,
         input().rate.seconds(1));
  }
  check_held_frames(fmt::format("calibration={}", settings.calibration_s), static_cast<double>(frames),
                    input().channels());
  wanted_frames_ = target_frames_ = frames;
  if (settings.screen) filter_.emplace(context, wanted_frames_, screening == Screening::all);
  frames_.emplace(stream(), input().channels());
}

void CalibratedOp::process(const Block& block, Output& output) {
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
  if (filter_ && frames_->frames() == target_frames_) {
    // Hold at most a quarter of the limit, since a growing queue needs room for both its old and its new
    // storage.
    const std::size_t max_frames =
        std::max(wanted_frames_, limits::held_bytes / 4 / (input().channels() * sizeof(float)));
    target_frames_ = std::min(wanted_frames_ + filter_->count_flat(frames_->all()), max_frames);
  }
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
  if (frames_) finish_learning(output);
  end_segment(output);
  segment_done(output);
}

void CalibratedOp::reset() {
  if (frames_) frames_->clear();
  if (filter_) filter_->reset();
  target_frames_ = wanted_frames_;
  held_.clear();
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
  has_learned_ = learn(filter_ ? filter_->clean_frames(rest) : rest);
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
