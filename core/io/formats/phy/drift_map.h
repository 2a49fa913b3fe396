// The report's overviews: spikes by time and depth with the estimated drift, and the units on the probe.
#pragma once

#include "core/io/formats/phy/judged_sorting.h"

namespace dsp::phy {

/// The indices of the shanks that are long enough for a drift map.
std::vector<std::size_t> long_shanks(const JudgedSorting& sorting);

/// Each returns HTML.
std::string drift_map(const JudgedSorting& sorting, std::size_t shank);
/// For the units of all other shanks, such as tetrodes: spikes by time and unit, and the units on their
/// wires. Empty if there are none.
std::string unit_raster(const JudgedSorting& sorting);

}  // namespace dsp::phy
