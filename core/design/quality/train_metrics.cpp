#include "core/design/quality/train_metrics.h"

#include <algorithm>
#include <numeric>
#include <unsupported/Eigen/SpecialFunctions>

#include "core/base/quantiles.h"

namespace dsp {
namespace {

using Values = std::vector<double>;

double average_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double deviation_of(std::span<const double> values) {
  const double mean = average_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size()));
}

double central_range(Values values) { return quantile_of(values, 0.95) - quantile_of(values, 0.05); }

/// 100 equal bins from the least value to the greatest, as NumPy's `histogram` makes them.
struct AmplitudeHistogram {
  static constexpr int bins = 100;

  explicit AmplitudeHistogram(const Values& values) {
    const auto [minimum, maximum] = std::ranges::minmax(values);
    low = minimum < maximum ? minimum : minimum - 0.5;
    high = minimum < maximum ? maximum : maximum + 0.5;
    for (const double value : values) {
      int bin = std::clamp(static_cast<int>((value - low) / (high - low) * bins), 0, bins - 1);
      if (bin > 0 && value < edge(bin)) --bin;
      if (bin < bins - 1 && value >= edge(bin + 1)) ++bin;
      ++counts[bin];
    }
  }
  [[nodiscard]] double edge(int bin) const { return bin == bins ? high : bin * ((high - low) / bins) + low; }

  double low, high;
  Values counts = Values(bins);
};

class TrainMeter {
 public:
  TrainMeter(const SpikeTrain& train, std::int64_t frames, double rate_hz)
      : train_(train),
        frames_(frames),
        rate_hz_(rate_hz),
        count_(static_cast<double>(train.size())),
        duration_s_(static_cast<double>(frames) / rate_hz) {}

  TrainMetrics measure() {
    metrics_.num_spikes = count_;
    if (train_.size() == 0) return metrics_;
    measure_rates();
    measure_violations();
    measure_sliding_violations();
    metrics_.sync_spike_2 = static_cast<double>(train_.synchronous[0]) / count_;
    metrics_.sync_spike_4 = static_cast<double>(train_.synchronous[1]) / count_;
    metrics_.sync_spike_8 = static_cast<double>(train_.synchronous[2]) / count_;
    Values amplitudes(train_.amplitudes.begin(), train_.amplitudes.end());
    measure_variation(amplitudes);
    metrics_.amplitude_median = median_of(amplitudes);
    if (metrics_.amplitude_median < 0) std::ranges::transform(amplitudes, amplitudes.begin(), std::negate{});
    measure_noise_cutoff(amplitudes);
    measure_amplitude_cutoff();
    measure_drift();
    return metrics_;
  }

 private:
  /// For each whole bin of that length, the range of indices of its spikes.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> bins_of(double bin_s) const {
    const auto bin_frames = std::max<std::int64_t>(static_cast<std::int64_t>(bin_s * rate_hz_), 1);
    std::vector<std::pair<std::size_t, std::size_t>> bins;
    std::size_t end = 0;
    for (std::int64_t edge = bin_frames; edge <= frames_; edge += bin_frames) {
      const std::size_t first = end;
      while (end < train_.size() && train_.frames[end] < edge) ++end;
      bins.emplace_back(first, end);
    }
    return bins;
  }

  void measure_rates() {
    constexpr double rate_bin_s = 5, presence_bin_s = 60;
    metrics_.firing_rate = count_ / duration_s_;
    Values rates_hz, presence;
    for (const auto& [first, end] : bins_of(rate_bin_s))
      rates_hz.push_back(static_cast<double>(end - first) / rate_bin_s);
    if (!rates_hz.empty()) metrics_.firing_range = central_range(rates_hz);
    for (const auto& [first, end] : bins_of(presence_bin_s)) presence.push_back(end > first ? 1 : 0);
    if (!presence.empty()) metrics_.presence_ratio = average_of(presence);
  }

  void measure_violations() {
    constexpr double isi_s = 0.0015, refractory_s = 0.001;
    const auto time_s = [&](std::size_t spike) {
      return static_cast<double>(train_.frames[spike]) / rate_hz_;
    };
    double intervals = 0;
    for (std::size_t spike = 1; spike < train_.size(); ++spike)
      intervals += time_s(spike) - time_s(spike - 1) < isi_s ? 1 : 0;
    metrics_.isi_violations_count = intervals;
    metrics_.isi_violations_ratio = intervals * duration_s_ / (2 * count_ * count_ * isi_s);

    const double refractory = std::max(std::nearbyint(refractory_s * rate_hz_), 1.0);
    const double pairs = autocorrelogram(train_.frames, std::llround(refractory) + 1, 1)[0];
    metrics_.rp_violations = pairs;
    const double root = 1 - pairs * static_cast<double>(frames_) / (count_ * count_ * refractory);
    if (train_.size() > 1) metrics_.rp_contamination = 1 - std::sqrt(std::max(root, 0.0));
  }

  /// The least contamination that some refractory period rules out with a confidence of 90%.
  void measure_sliding_violations() {
    constexpr double shortest_s = 0.0005, longest_s = 0.01, step = 0.005, doubt = 0.1;
    constexpr int steps = 70;
    const double bin_frames = std::max(std::nearbyint(rate_hz_ * 0.25 * 1e-3), 1.0),
                 bin_s = bin_frames / rate_hz_;
    const Values counts = autocorrelogram(train_.frames, std::llround(bin_frames),
                                          static_cast<std::size_t>(longest_s / bin_s + 1e-9));
    int least = steps + 1;
    double pairs = 0, period_s = 0;
    const auto is_ruled_out = [&](double share) {
      const double foreign = share * count_;
      const double expected = 2 * period_s / duration_s_ * foreign * (count_ - foreign + (foreign - 1) / 2);
      // The distribution function of Poisson's law is an incomplete gamma function.
      return expected > pairs && Eigen::numext::igammac(pairs + 1, expected) < doubt;
    };
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
      pairs += counts[bin];
      period_s = static_cast<double>(bin + 1) * bin_s;
      if (period_s - bin_s / 2 <= shortest_s) continue;
      while (least > 1 && is_ruled_out((least - 1) * step)) --least;
    }
    if (least <= steps) metrics_.sliding_rp_violation = least * step;
  }

  void measure_variation(const Values& amplitudes) {
    constexpr double spikes_per_bin = 50;
    constexpr std::size_t min_bins = 10;
    const double mean = std::abs(average_of(amplitudes));
    Values spreads;
    for (const auto& [first, end] : bins_of(spikes_per_bin / metrics_.firing_rate)) {
      if (first == end || mean == 0) return;
      spreads.push_back(deviation_of(std::span(amplitudes).subspan(first, end - first)) / mean);
    }
    if (spreads.size() < min_bins) return;
    metrics_.amplitude_cv_median = median_of(spreads);
    metrics_.amplitude_cv_range = central_range(spreads);
  }

  /// Compares the bins of the lowest tenth of the amplitudes with those of the highest quarter.
  void measure_noise_cutoff(Values& magnitudes) {
    const AmplitudeHistogram histogram(magnitudes);
    const double low_end = quantile_of(magnitudes, 0.1), high_start = quantile_of(magnitudes, 0.75);
    Values low, high;
    for (int bin = 0; bin < AmplitudeHistogram::bins; ++bin) {
      if (histogram.edge(bin + 1) <= low_end) low.push_back(histogram.counts[bin]);
      if (histogram.edge(bin) >= high_start) high.push_back(histogram.counts[bin]);
    }
    if (low.empty()) return;
    metrics_.noise_ratio = average_of(low) / std::ranges::max(histogram.counts);
    if (high.size() > 1 && deviation_of(high) > 0)
      metrics_.noise_cutoff = (average_of(low) - average_of(high)) / deviation_of(high);
  }

  /// Takes the scales to be symmetric, so that their upper tail shows how much of the lower one is missing.
  void measure_amplitude_cutoff() {
    constexpr int bins = AmplitudeHistogram::bins, width = 3, reach = 4 * width;
    constexpr std::size_t min_spikes = 500;
    if (train_.size() < min_spikes) return;
    const AmplitudeHistogram histogram(Values(train_.scales.begin(), train_.scales.end()));
    Values weights, smooth;
    for (int lag = -reach; lag <= reach; ++lag)
      weights.push_back(std::exp(-0.5 * lag * lag / (width * width)));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int bin = 0; bin < bins; ++bin) {
      double sum = 0;
      for (int lag = -reach; lag <= reach; ++lag)
        sum += weights[lag + reach] / total * histogram.counts[std::clamp(bin + lag, 0, bins - 1)];
      smooth.push_back(std::floor(sum));
    }
    double missing = 0;
    for (int bin = bins - 1; smooth[bin] < smooth[0]; --bin) missing += smooth[bin];
    metrics_.amplitude_cutoff = std::min(missing / (count_ + missing), 0.5);
  }

  void measure_drift() {
    constexpr double bin_s = 60;
    constexpr std::size_t min_spikes = 100;
    Values depths_um(train_.depths_um.begin(), train_.depths_um.end()), medians;
    const auto bins = bins_of(bin_s);
    for (const auto& [first, end] : bins) {
      if (end - first >= min_spikes)
        medians.push_back(median_of(std::span(depths_um).subspan(first, end - first)));
    }
    metrics_.depth_um = median_of(depths_um);
    if (bins.size() < 2 || 2 * medians.size() < bins.size()) return;
    metrics_.drift_ptp = std::ranges::max(medians) - std::ranges::min(medians);
    metrics_.drift_std = deviation_of(medians);
    const double middle = median_of(medians);
    for (double& median : medians) median = std::abs(median - middle);
    metrics_.drift_mad = median_of(medians);
  }

  const SpikeTrain& train_;
  std::int64_t frames_;
  double rate_hz_, count_, duration_s_;
  TrainMetrics metrics_;
};

}  // namespace

TrainMetrics train_metrics(const SpikeTrain& train, std::int64_t frames, double rate_hz) {
  return TrainMeter(train, frames, rate_hz).measure();
}

std::vector<double> autocorrelogram(std::span<const std::int64_t> frames, std::int64_t bin_frames,
                                    std::size_t bins) {
  std::vector<double> counts(bins);
  const std::int64_t reach = bin_frames * std::ssize(counts);
  for (std::size_t first = 0; first < frames.size(); ++first) {
    for (std::size_t second = first + 1; second < frames.size() && frames[second] - frames[first] < reach;
         ++second)
      ++counts[(frames[second] - frames[first]) / bin_frames];
  }
  return counts;
}

}  // namespace dsp
