#include "core/stages/base/threshold_op.h"

namespace dsp {

ThresholdOp::ThresholdOp(const OpContext& context, const NoiseSettings& settings)
    : CalibratedOp(context, settings, !settings.noise_file.empty()),
      is_screened_(settings.screen),
      faults_(this->context(), settings.noise_file.empty()) {}

void ThresholdOp::prepare_noise(const NoiseSettings& settings, NoiseLevels::Estimator estimator) {
  if (!settings.noise_file.empty()) noise_.levels = load_noise(settings.noise_file, input().table);
  if (learns()) learner_.emplace(context(), estimator, is_screened_);
  use_noise();
}

bool ThresholdOp::learn(const Block& frames) {
  noise_ = learner_->learn(frames);
  use_noise();
  learner_.reset();
  return !noise_.levels.empty();
}

void ThresholdOp::adopt(const std::any& model) {
  noise_ = std::any_cast<const NoiseModel&>(model);
  use_noise();
}

void ThresholdOp::start_tracking(std::size_t behind) {
  if (!noise_.scales.empty()) tracker_.emplace(stream(), noise_, behind);
}

void ThresholdOp::follow(const Block& block) {
  // Another branch may have asked for them. Labels apply all the same, as they do in the channel table.
  if (!is_screened_) {
    std::erase_if(*context().faults,
                  [](const Fault& fault) { return !fault.is_label() && fault.kind != Fault::Kind::restart; });
  }
  faults_.update(block.first_frame);
  if (tracker_)
    tracker_->push(block, context().losses->within({block.first_frame, block.end_frame()}, input().rate));
}

void ThresholdOp::forget_segment() {
  faults_.reset();
  if (tracker_) tracker_->reset();
}

}  // namespace dsp
