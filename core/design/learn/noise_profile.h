// What a calibration shows of a channel's noise, besides its level: where it was steady, and how much it
// varies by chance. `NoiseTracker` needs that to tell a change from chance.
#pragma once

#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// A stretch is this many pieces.
inline constexpr std::size_t pieces_per_stretch = 8;

struct NoiseProfile {
  /// The size of the pieces in the steady stretches, or 0 if all are flat.
  double usual_size = 0;
  /// For each stretch, whether its noise is like that of most.
  std::vector<bool> is_steady;
  /// A median of 8 pieces, and one of 64, stays within these ratios of the usual size by chance alone.
  double quick_ratio = 0, slow_ratio = 0;
};

/// `sizes` has a measure of the noise for each piece of the calibration, and 0 for a flat one.
NoiseProfile noise_profile(const std::vector<double>& sizes);

/// Of the sizes of the steps from frame to frame.
struct StepProfile {
  double mean = 0;
  /// The variance of the mean of n consecutive steps, relative to `mean` squared, is about this over n.
  double variance = 0;
};

/// The variance is that between runs of `run_length` steps, or more if spikes make a few runs far rougher
/// than the rest. A step counts as at most `largest` times the mean.
StepProfile step_profile(const std::vector<float>& steps, std::size_t run_length, double largest);

/// Sets the standard deviations of flat channels to 0, and returns the median of the usable electrodes'
/// others, or 1 if there are none. It is the best guess for a flat channel that returns.
double usual_deviation(const ChannelTable& table, std::vector<double>& deviations);

}  // namespace dsp
