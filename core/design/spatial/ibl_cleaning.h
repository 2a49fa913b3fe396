// The spatial steps of the International Brain Laboratory's (IBL) preprocessing: labelling bad channels,
// interpolating them, and the high-pass along the probe that removes stripes.
#pragma once

#include <vector>

#include "core/design/filter/sections.h"
#include "core/design/spatial/montage.h"

namespace dsp {

/// The values are IBL's, and those of a `labels-file`.
enum class Label { good, dead, noisy, outside };

/// For each group, its electrodes from the tip up: by position, and else by index.
std::vector<std::vector<std::size_t>> electrodes_by_depth(const ChannelTable& table);

struct LabelThresholds {
  /// Each channel is regressed on the median of all channels; the coefficient is its slope. These limits
  /// apply to the slope minus the median slope of the 11 channels around it.
  double dead_below = -0.5, noisy_above = 1;
  /// A channel is also noisy if its power spectral density above 0.8 of the Nyquist frequency exceeds this,
  /// in uV^2/Hz. With 0 the limit is 0.02, or 1.4 at rates up to 2600 Hz.
  double density_above = 0;
  /// From the top of a shank down, channels are outside the brain as long as the median slope of the 11
  /// channels around them, measured after a high-pass, is below this.
  double outside_below = 0.25;
  /// A slope must pass `dead_below` or `noisy_above` by this many of its standard errors.
  double slope_errors = 0;
  /// A density must also be this many times the median one of the usable electrodes.
  double density_ratio = 0;
};

/// Each has a value for every channel.
struct ChannelFeatures {
  std::vector<double> slopes, highpassed_slopes, densities, slope_errors;
  /// A flat channel is dead, and takes no part in judging the others.
  std::vector<bool> is_flat;
};

std::vector<Label> label_channels(const Signal& signal, const ChannelFeatures& features,
                                  const LabelThresholds& thresholds);

/// Replaces each unusable electrode inside the brain by a weighted mean of the good electrodes of its group,
/// and marks it usable. Electrodes outside the brain count as good here. The weights are
/// exp(-(distance / scale)^exponent). An electrode with no good one nearby stays as it is. Throws if a usable
/// electrode has no position.
Montage interpolation_montage(const ChannelTable& input, double scale_um, double exponent);

/// The default for `scale_um`. It is IBL's 20 µm for a probe as dense as Neuropixels. On a wider layout that
/// would reach no neighbour, so it is the pitch, as in SpikeInterface.
double interpolation_scale_um(const ChannelTable& input);

/// A filter along the shanks. Each frame is laid out as a line: the padded shanks one after another, and then
/// the channels that pass unchanged. Each shank's part of the line is filtered forwards and backwards.
struct SpatialHighpass {
  struct Shank {
    /// Its part of the line, with the padding.
    std::size_t first, length;
    std::vector<std::size_t> channels;
  };

  Sections sections;
  /// Makes the line from a frame.
  SparseMatrix line;
  std::vector<Shank> shanks;
  /// Where each channel lies in the line.
  std::vector<std::size_t> places;

  /// All steps as one matrix. Its size is quadratic in the length of a shank.
  [[nodiscard]] SparseMatrix matrix() const;
};

/// A Butterworth high-pass along the usable electrodes of each group, as scipy.signal.sosfiltfilt applies it,
/// with `padding` channels mirrored at each end. `corner` is a fraction of the spatial Nyquist frequency,
/// which is half a cycle per channel.
SpatialHighpass spatial_highpass(const ChannelTable& table, int order, double corner, std::size_t padding);

}  // namespace dsp
