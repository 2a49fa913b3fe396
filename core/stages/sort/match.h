// Labels spikes by the templates of known units, or subtracts them.
//
// The signal is explained a batch at a time, each with a margin of three templates' lengths whose spikes
// belong to the next batch or the last. Batches lie at fixed frames of a run, so block sizes do not matter.
#pragma once

#include <optional>
#include <string>

#include "core/engine/history.h"
#include "core/primitives/matching_pursuit.h"
#include "core/primitives/noise_levels.h"
#include "core/stages/base/calibrated_op.h"
#include "kernels/sort/subtract_templates.k"

namespace dsp {

class Match final : public CalibratedOp {
 public:
  enum class Emit { events, residual };

  struct Settings : CalibrationSettings {
    std::string templates_file;
    /// The rate that a .npy file's templates have; 0 for the signal's.
    double templates_rate_hz = 0;
    /// Units per count of the templates; 0 for what their file implies.
    double templates_gain = 0;
    int rank = 5;
    /// In standard deviations that the noise gives a template's product with the signal.
    double threshold = 5;
    double least_scale = 0.6;
    double prior = 10;
    Emit emit = Emit::events;
    std::string noise_file;
  };

  Match(const OpContext& context, const Settings& settings);

  /// Takes over the threshold.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override { return "unit:<i4,scale:<f4"; }
  [[nodiscard]] std::size_t units() const override { return given_units_; }
  [[nodiscard]] std::size_t latency_frames() const override { return history_->halo().latency_frames(); }

 private:
  bool learn(const Block& frames) override;
  [[nodiscard]] Array learned() const override { return {{noise_.size()}, noise_}; }
  void apply(const Block& block, Output& output) override { explain(history_->push(block), output); }
  void end_segment(Output& output) override { explain(history_->drain(), output); }
  void forget_segment() override { history_->reset(); }

  void upload_thresholds();
  void upload_shapes();
  void explain(const History::Ready& ready, Output& output);
  [[nodiscard]] Events label(const std::vector<Event>& spikes, const Block& inner) const;
  Block subtract_templates(const std::vector<Event>& spikes, const Block& inner);

  Settings settings_;
  std::size_t given_units_ = 0, frames_ = 0;
  std::vector<UnitTemplate> units_;
  std::optional<MatchingPursuit> pursuit_;
  std::optional<History> history_;
  std::optional<NoiseLevels> noise_levels_;
  /// Empty until known.
  std::vector<double> noise_;
  KernelHandle<kernels::SubtractTemplatesArgs> subtract_templates_;
  Buffer<float> shapes_;
  Pool lists_;
};

}  // namespace dsp
