// Principal components of each spike's waveform on each of its sites.
//
// The axes are scikit-learn's PCA of the waveforms on the events' own channels. The events that it learns
// from are held, or dropped when live, as `CalibratedOp` does with frames.
#pragma once

#include "core/io/file/parameter_file.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/event_op.h"

namespace dsp {

class Features final : public WaveformOp {
 public:
  struct Settings : CalibrationSettings {
    int components = 3;
    /// Instead of learning: for each component a weight for each frame, and then a constant.
    std::string matrix_file;
  };

  Features(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::string more_fields() const override;
  void take(const Events& events, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  /// Adds the events before the frame `end` to the sums.
  void gather(const Events& events, std::int64_t end);
  void finish_learning(Output& output);
  void project(const Events& events, Output& output);

  Settings settings_;
  std::size_t components_;
  /// Empty until learned.
  Array matrix_;
  std::vector<Events> held_;
  std::size_t held_bytes_ = 0;
  std::int64_t frames_seen_ = 0;
  bool has_begun_ = false;
  /// Of the waveforms so far: their count, their sum, and the sum of their outer products.
  double count_ = 0;
  std::vector<double> sums_, products_;
};

}  // namespace dsp
