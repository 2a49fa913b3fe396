// The base class of ops whose thresholds are multiples of each channel's noise level. It learns or loads the
// levels. With `screen` it also follows them, and keeps the recording's faults for the op to sift its events.
#pragma once

#include "core/primitives/noise_tracker.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/fault_screen.h"
#include "core/stages/base/shared_options.h"

namespace dsp {

struct NoiseSettings : CalibrationSettings {
  ArraySource noise_file;
};

class ThresholdOp : public CalibratedOp {
 public:
  static bool wants_faults(const NoiseSettings& settings) { return settings.screen; }
  [[nodiscard]] std::any model() const final { return noise_; }

 protected:
  ThresholdOp(const OpContext& context, const NoiseSettings& settings);

  /// The op's constructor ends with this. It loads the `noise-file`, or prepares to learn.
  void prepare_noise(const NoiseSettings& settings,
                     NoiseLevels::Estimator estimator = NoiseLevels::Estimator::mad);
  bool learn(const Block& frames) override;
  /// Called by `prepare_noise`, and again once `noise` has been learned.
  virtual void use_noise() = 0;
  /// Makes the `tracker`, if the levels are to be followed. See `NoiseTracker` for `behind`.
  void start_tracking(std::size_t behind);
  /// Call it first for each block.
  void follow(const Block& block);
  void forget_segment() override;

  [[nodiscard]] bool is_screened() const { return is_screened_; }
  NoiseModel& noise() { return noise_; }
  /// Null if the levels are not followed.
  [[nodiscard]] const NoiseTracker* tracker() const { return tracker_ ? &*tracker_ : nullptr; }
  FaultScreen& faults() { return faults_; }

 private:
  void adopt(const std::any& model) final;
  [[nodiscard]] Array learned() const final { return {{noise_.levels.size()}, noise_.levels}; }
  void stream_done() final { faults_.report(); }

  bool is_screened_;
  std::optional<NoiseLearner> learner_;
  NoiseModel noise_;
  std::optional<NoiseTracker> tracker_;
  FaultScreen faults_;
};

/// For settings that derive from `NoiseSettings`.
template <class Settings>
OptionTable<Settings> noise_options() {
  return join(
      {array("noise-file", &Settings::noise_file,
             "A .npy or text file with each channel's noise level, in the signal's unit, to use instead "
             "of calibrating. screen does not change these levels")},
      calibration_options<Settings>(
          "A .npy file in which to save the noise levels, for later use as noise-file",
          "Whether to guard against an imperfect recording: to leave flat stretches and artefacts out "
          "of the calibration, to follow changes of the noise, and to give no events where a channel "
          "is flat or saturated, or jumps"));
}

}  // namespace dsp
