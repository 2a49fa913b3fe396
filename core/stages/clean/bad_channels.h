// Finds dead, noisy and out-of-brain electrodes as IBL's `detect_bad_channels` does, and marks them unusable.
//
// It labels up to ten pieces, spread evenly over the calibration, and each channel takes its commonest label.
#pragma once

#include "core/design/spatial/ibl_cleaning.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/clean/channel_features.h"

namespace dsp {

class BadChannels final : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings, LabelThresholds {
    /// Each of these stands in place of learning. The first two are lists of channels.
    std::string bad, outside;
    std::string labels_file;
  };

  BadChannels(const OpContext& context, const Settings& settings);

 private:
  bool learn(const Block& frames) override;
  [[nodiscard]] Array learned() const override;
  void apply(const Block& block, Output& output) override;
  void mark();

  LabelThresholds thresholds_;
  std::optional<FeatureMeter> meter_;
  std::vector<Label> labels_;
  bool has_news_ = false;
};

}  // namespace dsp
