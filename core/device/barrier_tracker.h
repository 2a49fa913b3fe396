// Finds the launches of one stream that may run at the same time.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/device/stream.h"

namespace dsp {

/// The uses of the launches since the last barrier.
class BarrierTracker {
 public:
  /// Notes a command, and returns whether a barrier must come before it. One that names no uses, such as a
  /// copy, may touch anything, and so stands between two barriers.
  bool needs_barrier(std::span<const Stream::Use> uses) {
    const auto clashes = [&](const Stream::Use& use) {
      return std::ranges::any_of(open_, [&](const Stream::Use& other) { return clash(use, other); });
    };
    const bool is_needed = open_.empty() || uses.empty() || std::ranges::any_of(uses, clashes);
    if (is_needed) open_.clear();
    open_.insert(open_.end(), uses.begin(), uses.end());
    return is_needed;
  }

  /// The next command needs one whatever it uses.
  void forget() { open_.clear(); }

 private:
  /// Kernels touch whole words.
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
