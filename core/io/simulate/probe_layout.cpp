#include "core/io/simulate/probe_layout.h"

#include <fmt/format.h>

#include "core/io/probes/neuropixels.h"

namespace dsp {
namespace {

/// Null for a probe that is no Neuropixels.
const neuropixels::Model* model_of_layout(ProbeLayout layout) {
  if (layout == ProbeLayout::neuropixels_1) return neuropixels::model_named("NP1000");
  if (layout == ProbeLayout::neuropixels_2) return neuropixels::model_named("NP2013");
  return layout == ProbeLayout::neuropixels_ultra ? neuropixels::model_named("NP1100") : nullptr;
}

/// A channel's position and group.
std::pair<Position, std::size_t> simulated_site(ProbeLayout layout, std::size_t index, std::size_t channels) {
  const auto times = [](double pitch_um, std::size_t count) { return pitch_um * static_cast<double>(count); };
  if (const neuropixels::Model* model = model_of_layout(layout)) {
    const std::size_t on_shank = layout == ProbeLayout::neuropixels_2 ? (channels + 3) / 4 : channels;
    return {model->sites.position(index / on_shank, index % on_shank), index / on_shank};
  }
  if (layout == ProbeLayout::tetrodes)
    return {{times(300, index / 4) + times(20, index % 2), times(20, index / 2 % 2)}, index / 4};
  if (layout == ProbeLayout::utah) return {{times(400, index % 10), times(400, index / 10)}, 0};
  return {{0, times(25, index)}, 0};
}

}  // namespace

Signal simulated_signal(ProbeLayout layout, std::int32_t channels, Rate rate) {
  check_channel_count(channels);
  const AdcPattern adcs(layout);
  Signal signal{rate, {}};
  for (std::size_t index = 0; index < static_cast<std::size_t>(channels); ++index) {
    const auto [position, group] = simulated_site(layout, index, channels);
    signal.table.push_back({.name = fmt::format("AP{}", index),
                            .gain = simulated_uv_per_count,
                            .unit = "uV",
                            .position = position,
                            .group = static_cast<std::int32_t>(group),
                            .delay_s = adcs.delay_frames(index) / rate.hz()});
  }
  return signal;
}

AdcPattern::AdcPattern(ProbeLayout layout) : delays_frames_(max_size) {
  const neuropixels::Model* model = model_of_layout(layout);
  if (!model) return;
  delays_frames_.resize(2 * model->readout.slots);
  for (std::size_t channel = 0; double& delay : delays_frames_)
    delay = static_cast<double>(model->readout.slot(channel++)) / static_cast<double>(model->readout.cycles);
}

}  // namespace dsp
