// What a stage knows of the way by which its input came.
#pragma once

#include <cstdint>
#include <memory>

namespace dsp {

class Replay;

struct Origin {
  /// Gives any part of the input again. Null unless only stages stand between here and a file.
  std::shared_ptr<const Replay> replay;
  /// Whether a stage upstream looks for `Faults`. If none does, the next one takes that on.
  bool is_watched = false;
  /// Summed over the stages upstream: how far they look ahead, and how long they ring after a step.
  double latency_s = 0, settling_s = 0;
  /// Grows whenever the settings of a stage upstream change.
  std::uint64_t changes = 0;

  bool operator==(const Origin&) const = default;
};

}  // namespace dsp
