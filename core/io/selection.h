// Which channels of a recording are read, and in what order.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/signal/channel_table.h"
#include "core/signal/faults.h"

namespace dsp {

class Selection {
 public:
  /// `select` is a list for `choose_channels`. Throws if it matches nothing.
  Selection(const Signal& stored, std::string_view select);

  [[nodiscard]] const Signal& signal() const { return signal_; }
  /// Whether frames pass as they are stored.
  [[nodiscard]] bool is_everything() const { return runs_.size() == 1 && runs_[0].count == stored_channels_; }

  /// The faults of the stored channels, as those of the chosen ones.
  [[nodiscard]] std::vector<Fault> chosen(const std::vector<Fault>& stored) const;
  /// Copies the chosen samples of whole stored frames.
  void gather(std::span<const std::byte> stored, std::size_t sample_bytes, std::byte* to) const;

 private:
  struct Run {
    std::size_t first, count;
  };

  Signal signal_;
  std::size_t stored_channels_;
  std::vector<Run> runs_;
};

}  // namespace dsp
