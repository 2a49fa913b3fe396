// The quality metrics of one unit that follow from its spikes' times, amplitudes and depths. They have the
// names, the definitions and the defaults of SpikeInterface 0.105's `compute_quality_metrics`.
#pragma once

#include <cmath>

#include "core/design/quality/spike_trains.h"

namespace dsp {

/// A metric that the spikes do not allow is NaN.
struct TrainMetrics {
  double num_spikes = 0, firing_rate = NAN, firing_range = NAN, presence_ratio = NAN;
  double isi_violations_ratio = NAN, isi_violations_count = NAN;
  double rp_contamination = NAN, rp_violations = NAN, sliding_rp_violation = NAN;
  double sync_spike_2 = NAN, sync_spike_4 = NAN, sync_spike_8 = NAN;
  double amplitude_median = NAN, amplitude_cv_median = NAN, amplitude_cv_range = NAN;
  double amplitude_cutoff = NAN, noise_cutoff = NAN, noise_ratio = NAN;
  double drift_ptp = NAN, drift_std = NAN, drift_mad = NAN;
  /// The median of the spikes' depths.
  double depth_um = NAN;
};

/// The train's frames lie from 0 to before `frames`.
TrainMetrics train_metrics(const SpikeTrain& train, std::int64_t frames, double rate_hz);

/// How many pairs of spikes lie k * `bin_frames` to (k + 1) * `bin_frames` - 1 frames apart, for k below
/// `bins`.
std::vector<double> autocorrelogram(std::span<const std::int64_t> frames, std::int64_t bin_frames,
                                    std::size_t bins);

}  // namespace dsp
