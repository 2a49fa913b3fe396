// Judges sorted units: their quality metrics, and from those and their waveforms a label.
#pragma once

#include <string_view>

#include "core/design/quality/isolation.h"
#include "core/design/quality/train_metrics.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Phy's labels. `mua` is multi-unit activity, and a unit without spikes is `unsorted`.
enum class UnitLabel { good, mua, noise, unsorted };
inline constexpr std::array unit_labels{UnitLabel::good, UnitLabel::mua, UnitLabel::noise,
                                        UnitLabel::unsorted};

std::string_view label_name(UnitLabel label);

struct UnitQuality : TrainMetrics, IsolationMetrics {
  /// The waveform's largest magnitude on its peak channel, over that channel's noise.
  double snr = NAN;
  UnitLabel label = UnitLabel::unsorted;
  /// In a few words, why the unit is not good.
  std::string_view reason;
};

/// The trains' frames lie from 0 to before `frames`.
UnitQuality judge_unit(std::size_t unit, const SortedUnits& sorted, std::span<const SpikeTrain> trains,
                       const Signal& signal, std::int64_t frames);

/// The unit's waveform on one channel. It is 0 unless that is among the unit's channels.
std::vector<float> waveform_on(const SortedUnits& sorted, std::size_t unit, std::uint32_t channel);

}  // namespace dsp
