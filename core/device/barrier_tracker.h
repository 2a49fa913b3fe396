// Decides where a stream needs a barrier. Launches that do not conflict in memory get none, and may overlap.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/device/stream.h"

namespace dsp {

/// Remembers which memory the launches since the last barrier read and write.
class BarrierTracker {
 public:
  /// Records a command, and returns whether a barrier must come before it. A command without `uses`, such as
  /// a copy, may touch any memory, so it gets a barrier before and after.
  bool needs_barrier(std::span<const Stream::Use> uses) {
    const auto clashes = [&](const Stream::Use& use) {
      return std::ranges::any_of(open_, [&](const Stream::Use& other) { return clash(use, other); });
    };
    const bool is_needed = open_.empty() || uses.empty() || std::ranges::any_of(uses, clashes);
    if (is_needed) open_.clear();
    open_.insert(open_.end(), uses.begin(), uses.end());
    return is_needed;
  }

  /// Forces a barrier before the next command.
  void forget() { open_.clear(); }

 private:
  /// Whether two uses conflict. Ranges are compared in whole words, which is how kernels access memory.
  static bool clash(const Stream::Use& one, const Stream::Use& other) {
    constexpr std::size_t word_bytes = 4;
    const auto starts_within = [](const Stream::Use& later, const Stream::Use& earlier) {
      return later.first_byte / word_bytes * word_bytes < earlier.end_byte;
    };
    return one.memory == other.memory && (one.access == Access::write || other.access == Access::write) &&
           starts_within(one, other) && starts_within(other, one);
  }

  std::vector<Stream::Use> open_;
};

}  // namespace dsp
