// Keeps the record of each unit while a sample is matched.
#pragma once

#include "core/sort/learn/cluster.h"
#include "core/sort/match/matcher.h"

namespace dsp::sorting {

class Tally {
 public:
  /// The units are those of the matcher.
  Tally(const std::vector<const Unit*>& units, Rate rate);

  void add(const Matched& matched, double seconds);
  /// Says that many of this unit's fits lay in artefacts, where they follow each other at fixed lags. It then
  /// trails none.
  void excuse(std::size_t unit) { entries_[unit].lags.clear(); }
  [[nodiscard]] std::vector<Record> records();

 private:
  struct Entry {
    std::vector<float> margins;
    /// The units whose spikes could leave remains where this one lies.
    SiteRange leaders;
    /// For each of them, a histogram of the lags of its spikes, where they are the larger.
    std::vector<std::uint32_t> lags;
  };

  std::vector<Entry> entries_;
  std::uint32_t bin_width_;
  double bin_s_, seconds_ = 0;
};

}  // namespace dsp::sorting
