// What IBL's cleaning does across the channels of a probe: labels, interpolation and the spatial high-pass.
#pragma once

#include <vector>

#include "core/design/spatial/montage.h"

namespace dsp {

/// The values are IBL's, and those of a `labels-file`.
enum class Label { good, dead, noisy, outside };

/// For each group, its electrodes from the tip up: by position, and else by index.
std::vector<std::vector<std::size_t>> electrodes_by_depth(const ChannelTable& table);

struct LabelThresholds {
  /// Of a channel's slope on the median, less that of the channels around it.
  double dead_below = -0.5, noisy_above = 1;
  /// Of the density above 0.8 of half the rate, in uV^2/Hz. 0 for 0.02, or 1.4 at rates up to 2600 Hz.
  double density_above = 0;
  /// Of the slope that the channels around it have after a high-pass.
  double outside_below = 0.25;
};

/// Each has a value for every channel.
struct ChannelFeatures {
  std::vector<double> slopes, highpassed_slopes, densities;
};

std::vector<Label> label_channels(const Signal& signal, const ChannelFeatures& features,
                                  const LabelThresholds& thresholds);

/// Makes each unusable electrode within the brain the mean of the others of its group that are sound,
/// weighted by exp(-(distance / scale)^exponent), and usable. One that has none near stays as it is. Throws
/// without positions.
Montage interpolation_montage(const ChannelTable& input, double scale_um, double exponent);

/// scipy.signal.sosfiltfilt of a Butterworth high-pass along the usable electrodes of each group, with
/// `padding` channels mirrored on at each end. `corner` is a fraction of half a cycle a channel.
SparseMatrix spatial_highpass(const ChannelTable& table, int order, double corner, std::size_t padding);

}  // namespace dsp
