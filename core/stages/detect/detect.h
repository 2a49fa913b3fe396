// Finds spikes by SpikeInterface's `locally_exclusive` rule.
//
// A local extremum at or beyond its channel's threshold is a candidate. It is an event unless another
// candidate nearby in space and time is further out, relative to its own threshold, or as far and earlier.
#pragma once

#include <optional>
#include <string>

#include "core/engine/history.h"
#include "core/primitives/event_collector.h"
#include "core/primitives/noise_levels.h"
#include "core/primitives/waveform_cutter.h"
#include "core/stages/base/calibrated_op.h"
#include "kernels/detect/candidates.k"
#include "kernels/detect/detect.k"

namespace dsp {

/// Puts one `Events` for each block, and one more when it drains. On a GPU, unless live or with waveforms,
/// they lag by a block.
class Detect final : public CalibratedOp {
 public:
  enum class Sign { negative, positive, both };

  struct Settings : CalibrationSettings, WaveformSettings {
    /// In multiples of each channel's noise level.
    double threshold = 5;
    Sign sign = Sign::negative;
    double radius_um = 50;
    double exclude_s = 0.001;
    /// Nothing fires this close to a start, an end or a gap, where filters ring.
    double border_s = 0.002;
    /// A level for each channel, instead of learning.
    std::string noise_file;
    NoiseLevels::Estimator estimator = NoiseLevels::Estimator::mad;
    /// The time constant with which the noise levels follow the signal; 0 keeps them.
    double adapt_s = 0;
  };

  Detect(const OpContext& context, const Settings& settings);

  /// Takes over the threshold.
  void update(const Settings& settings);
  [[nodiscard]] std::size_t latency_frames() const override { return ahead_; }
  [[nodiscard]] std::string more_fields() const override { return cutter_ ? cutter_->fields() : ""; }

 private:
  bool learn(const Block& frames) override;
  [[nodiscard]] Array learned() const override { return {{noise_.size()}, noise_}; }
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& output) override;
  void forget_segment() override;
  void skip(const Block& dropped) override;
  void block_done(const Block& block, Output& output) override;
  void segment_done(Output& output) override;

  void upload_neighbours(double radius_um);
  void upload_thresholds();
  /// `part` does not pass the end of a piece.
  void follow_noise(const Block& part);
  /// `segment_end` is the frame after the run's last, or the largest index while it goes on.
  void search(const History::Ready& ready, std::int64_t segment_end);
  Events& gathered(std::int64_t first_frame);
  void put_gathered(Output& output);

  double threshold_;
  Sign sign_;
  bool is_screened_;
  std::optional<WaveformCutter> cutter_;
  std::size_t halo_, border_, ahead_;
  std::optional<NoiseLevels> noise_levels_, piece_levels_;
  /// 0 for a channel that never fires.
  std::vector<double> noise_;
  /// How far a level moves towards that of each piece, and the start of the present one.
  double adaptation_;
  FrameQueue piece_;

  KernelHandle<kernels::CandidatesArgs> candidates_;
  KernelHandle<kernels::DetectArgs> detect_;
  Buffer<float> thresholds_, scales_;
  Buffer<std::uint32_t> starts_, neighbours_;
  Pool candidate_bits_;
  History history_;
  EventCollector collector_;

  std::optional<std::int64_t> segment_start_;
  std::int64_t segment_end_ = 0;
  /// What the next `put` carries.
  std::optional<Events> gathered_;
};

}  // namespace dsp
