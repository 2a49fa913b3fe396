// The noise level of a channel whose noise is only a few steps of its converter.
//
// The samples then cluster at whole steps, even after a high-pass, a reference or whitening has blurred and
// scaled them. The median absolute deviation sticks to a cluster, and can be 0 or half again too large. The
// standard deviation does not, so it takes over, with the spikes left out.
#pragma once

#include <optional>
#include <vector>

namespace dsp {

struct Quantisation {
  /// The distance between two clusters, in the signal's unit.
  double step;
  /// |mean(exp(2 pi i x / step))|: 1 if all samples lie exactly on the steps, and 0 without clusters.
  double sharpness;
};

/// `samples` are stretches of consecutive frames, and `deviation` is the channel's median absolute
/// deviation. Empty if there are no clusters, or if that is more than 6 steps and so within 8% anyway.
std::optional<Quantisation> find_quantisation(const std::vector<double>& samples, double deviation);

/// The noise as a standard deviation. `level` is the estimate from the median absolute deviation.
double quantised_noise(std::vector<double> samples, Quantisation quantisation, double level);

}  // namespace dsp
