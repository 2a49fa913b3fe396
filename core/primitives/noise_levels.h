// Each channel's noise, as a standard deviation.
#pragma once

#include <map>
#include <vector>

#include "core/base/array.h"
#include "core/design/learn/median_noise.h"
#include "core/design/learn/quantised_noise.h"
#include "core/primitives/reduce.h"
#include "core/primitives/window_ranks.h"

namespace dsp {

/// From the property `noise-file`.
std::vector<double> load_noise(const ArraySource& source, const ChannelTable& channels);

class NoiseLevels {
 public:
  enum class Estimator {
    /// median(|x - median(x)|) / 0.6745, which spikes hardly affect, or else `quantised_noise`.
    mad,
    rms,
  };

  /// `table` gives the size of a count, and says which channels need `MedianNoise`.
  NoiseLevels(Stream& stream, std::size_t max_frames, Estimator estimator = Estimator::mad,
              const ChannelTable& table = {});

  [[nodiscard]] std::vector<double> measure(const Block& frames);

 private:
  void correct_quantised(const Block& frames, std::vector<double>& levels);
  void correct_median_noise(const Block& frames, std::vector<double>& levels);

  Stream& stream_;
  std::size_t max_frames_;
  Estimator estimator_;
  WindowRanks ranks_;
  Reducer reducer_;
  Pool levels_;
  /// Of each channel. Finding it takes longer than measuring a short block, so it serves several calls.
  std::vector<std::optional<Quantisation>> quantisations_;
  std::size_t corrections_ = 0;
  /// The size of each channel's count, or 0 if it is unknown.
  std::vector<double> counts_;
  /// Keyed by `median_size` and `is_whitened`.
  std::map<std::pair<std::int32_t, bool>, MedianNoise> median_noises_;
  /// For each channel, and for when it is quiet. Each is null if none is needed.
  std::vector<const MedianNoise*> median_noise_of_, quiet_noise_of_;
  /// The usable electrodes of each group.
  std::map<std::optional<std::int32_t>, std::vector<std::size_t>> groups_;
};

}  // namespace dsp
