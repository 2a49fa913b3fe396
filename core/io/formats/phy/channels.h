// The electrodes as a folder for Phy lists them. Phy needs a distinct position for each, which tetrodes lack.
#pragma once

#include "core/signal/channel_table.h"
#include "core/signal/sorted_units.h"

namespace dsp::phy {

struct Channels {
  struct Site {
    /// Its index in the sorter's input.
    std::uint32_t input;
    /// An index into `SortedUnits::shanks`.
    std::int32_t shank = 0;
    double x_um = 0, y_um = 0;
  };

  /// Bad electrodes are listed too, so that a channel's number is usually its column in the raw file.
  Channels(const ChannelTable& table, const SortedUnits& sorted);

  [[nodiscard]] std::size_t size() const { return sites.size(); }
  /// The site of a channel of the sorter's input.
  [[nodiscard]] const Site& site_of(std::uint32_t input) const { return sites.at(places.at(input)); }

  std::vector<Site> sites;
  /// For each channel of the sorter's input, its index in `sites`, or an index beyond them.
  std::vector<std::uint32_t> places;
  /// Whether the positions are measured ones, though they may have been moved apart along x.
  bool has_positions = true;
};

}  // namespace dsp::phy
