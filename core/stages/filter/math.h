// A function of each sample, times a factor, plus an offset. Digital channels pass.
#pragma once

#include <optional>
#include <string>

#include "core/engine/history.h"
#include "core/primitives/covariance.h"
#include "core/primitives/pointwise.h"
#include "core/stages/base/calibrated_op.h"

namespace dsp {

class Math final : public CalibratedOp {
 public:
  enum class Operation { scale, clamp, abs, square, sqrt, log10, teager, zscore, demean };

  struct Settings : CalibrationSettings {
    Operation operation = Operation::scale;
    double factor = 1;
    double offset = 0;
    /// For each channel, from a list or a file: they multiply `factor`, and add to `offset`.
    std::string factors, factors_file;
    std::string offsets, offsets_file;
    /// For `clamp`.
    std::optional<double> minimum, maximum;
    /// For `zscore` and `demean`: a row of means and one of standard deviations, instead of learning.
    std::string moments_file;
  };

  Math(const OpContext& context, const Settings& settings);

  /// Takes over factors, offsets and limits.
  void update(const Settings& settings);
  [[nodiscard]] std::size_t latency_frames() const override { return history_ ? 1 : 0; }

 private:
  bool learn(const Block& frames) override;
  [[nodiscard]] Array learned() const override { return moments_; }
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& output) override;
  void forget_segment() override;
  void segment_done(Output& /*output*/) override { pointwise_.report(); }

  void upload_lines();
  void put_energy(const History::Ready& ready, Output& output);

  Settings settings_;
  std::vector<double> factors_, offsets_;
  /// Empty until there are any.
  Array moments_;
  Pointwise pointwise_;
  std::optional<History> history_;
  std::optional<Covariance> covariance_;
};

}  // namespace dsp
