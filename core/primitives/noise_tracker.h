// Checks each channel's learned noise level against the stream, and follows the noise where it has changed.
//
// The size of a run of 32 frames is its mean of |x|, and that of a piece of 256 frames is the lower quartile
// of its runs, since even a fast burst leaves that many free of spikes. The quick estimate is the median of
// the last 8 pieces, and the slow one the median of 8 quick ones, which cover 64 pieces. A piece's level is
// the learned one while both agree with that within chance. Otherwise it is the slow estimate, or the quick
// one if that disagrees with the slow.
//
// All of it runs on the device. Time is counted as a position: the number of frames seen, plus a constant.
#pragma once

#include "core/engine/frame_queue.h"
#include "core/engine/op.h"
#include "core/primitives/noise_levels.h"
#include "kernels/detect/run_sums.k"
#include "kernels/detect/thresholds.h"
#include "kernels/detect/track_noise.k"

namespace dsp {

struct NoiseModel {
  /// Each channel's level, or 0 for a flat one. Empty if nothing could be learned.
  std::vector<double> levels;
  /// What `NoiseTracker` needs, in the layouts of its kernels. Empty if the levels are not to be followed.
  std::vector<float> scales, constants;
};

/// It loads all the kernels that learning and tracking need, so that a live stream never waits for them.
class NoiseLearner {
 public:
  /// With `is_screened`, a channel's level comes from the stretches in which its noise was steady, and the
  /// model serves `NoiseTracker`.
  NoiseLearner(const OpContext& context, NoiseLevels::Estimator estimator, bool is_screened);

  /// Warns if the frames are too few.
  NoiseModel learn(const Block& frames);

 private:
  /// Pieces by channels, as sums of |x| over a run.
  std::vector<float> piece_sizes(const Block& frames);
  /// Fills the constants `noise_step` and `noise_step_variance`. `sizes` are those of `frames`.
  void learn_steps(const Block& frames, const std::vector<float>& sizes, double usual_level,
                   NoiseModel& model) const;

  const OpContext& context_;
  bool is_screened_;
  NoiseLevels meter_;
  KernelHandle<kernels::RunSumsArgs> run_sums_;
  KernelHandle<kernels::TrackNoiseArgs> track_;
};

/// A level as the kernels take it, with `noise_silent` for 0.
float kernel_level(double level);

class NoiseTracker {
 public:
  /// A piece's noise is fully known from the level of this many pieces later.
  static constexpr std::int64_t lag_pieces = kernels::noise_fold;

  /// Levels and runs stay available for `behind` frames before the latest block.
  NoiseTracker(Stream& stream, const NoiseModel& model, std::size_t behind);

  /// `lost` are its frames that were made up. A run with any of those repeats the run one piece earlier.
  void push(const Block& block, const Spans& lost = {});
  /// Forgets the stream, so that the learned levels apply again.
  void reset() { position_.reset(); }

  /// For a frame of the latest block's segment.
  [[nodiscard]] std::int64_t position_of(std::int64_t frame) const { return frame + offset_; }
  /// A frame for each piece, up to the one that follows the last complete piece. Its index is the piece's
  /// position / `noise_piece`.
  [[nodiscard]] Block levels() const { return levels_.all(); }
  /// A frame for each complete run, in the unit of a level.
  [[nodiscard]] Block runs() const;
  /// In the layout of kernels/detect/thresholds.h.
  [[nodiscard]] const Buffer<float>& constants() const { return constants_; }

 private:
  void start(std::int64_t first_frame);
  void replace_runs(const Spans& lost);

  Stream& stream_;
  std::size_t channels_, kept_pieces_;
  KernelHandle<kernels::RunSumsArgs> run_sums_;
  KernelHandle<kernels::TrackNoiseArgs> track_;
  Buffer<float> scales_, constants_, first_levels_;
  FrameQueue runs_, pieces_, quick_, levels_;
  /// The position after the latest block.
  std::optional<std::int64_t> position_;
  std::int64_t offset_ = 0;
  /// The runs that have lost frames, and are not yet complete.
  Spans spoiled_;
};

}  // namespace dsp
