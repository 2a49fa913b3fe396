// All that the tables and the report of a folder for Phy are made from.
#pragma once

#include "core/design/quality/labels.h"
#include "core/io/formats/phy/raw_data.h"
#include "core/io/layouts/segments.h"

namespace dsp::phy {

struct JudgedSorting {
  const SortedUnits& sorted;
  const Signal& signal;
  const Channels& channels;
  const RawData& raw;
  /// The frames that were sorted. The trains count them one after another, as `stored_frame` does.
  std::vector<StoredSegment> segments;
  std::vector<SpikeTrain> trains;
  std::vector<UnitQuality> qualities;
  /// The numbers that are in use, in order.
  std::vector<std::size_t> units;

  [[nodiscard]] std::int64_t frames() const {
    return segments.back().stored_frame + segments.back().frames.end - segments.back().frames.first;
  }
  [[nodiscard]] std::size_t count_of(UnitLabel label) const {
    return std::ranges::count_if(units, [&](std::size_t unit) { return qualities[unit].label == label; });
  }
  /// The column of the unit's peak channel in the raw file.
  [[nodiscard]] std::int32_t peak_column(std::size_t unit) const {
    return raw.columns().at(channels.places.at(sorted.units[unit].peak_channel));
  }
};

}  // namespace dsp::phy
