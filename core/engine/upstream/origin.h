// What a stage knows of the way by which its input came.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/signal/rate.h"

namespace dsp {

class Replay;

/// What ties a stream's frames to the computer's clock.
enum class Timing {
  /// Nothing: they are a recording's, even if that is played in real time.
  none,
  /// The time at which they arrived.
  arrival,
  /// The time at which they were sampled, but so far all are older than the pipeline, and so have the
  /// timestamp 0.
  pending,
  /// The time at which they were sampled.
  sampling,
};

struct Origin {
  /// Gives any part of the input again. Null unless only stages stand between here and a file.
  std::shared_ptr<const Replay> replay;
  /// Whether a stage upstream looks for `Faults`. If none does, the next one takes that on.
  bool is_watched = false;
  /// Whether one looks for them only for a file. A channel is then left out only if its swing is certain, and
  /// it has a physical unit.
  bool is_watched_for_files = false;
  /// Summed over the stages upstream: how far they look ahead, and how long they ring after a step.
  double latency_s = 0, settling_s = 0;
  /// Grows whenever the settings of a stage upstream change.
  std::uint64_t changes = 0;
  /// The longest loss of frames that is bridged.
  double bridge_s = 0;
  Timing timing = Timing::none;
  /// The rate at which the stream reached its first stage.
  std::optional<Rate> source_rate;
  /// The time of frame 0 on the recorder's clock, or 0 if no file tells it.
  double start_s = 0;
  /// The time between the source's margins.
  double wanted_first_s = -HUGE_VAL, wanted_end_s = HUGE_VAL;

  bool operator==(const Origin&) const = default;
};

}  // namespace dsp
