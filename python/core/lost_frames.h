// The losses that go with events, as Python keeps them in `RecordedEvents.bridged` and `blind`.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/signal/losses.h"

namespace dsp::python {

/// Each is its first frame, the frame after its last, its channel unless it is on all, and whether a detector
/// was blind.
using LostFrames = std::vector<std::tuple<std::int64_t, std::int64_t, std::optional<std::int32_t>, bool>>;

inline LostFrames lost_frames_of(const std::vector<Fault>& losses, Rate rate) {
  LostFrames lost;
  for (const Fault& loss : losses) {
    const auto [first, end] = frames_of(loss, rate);
    if (first < end)
      lost.emplace_back(first, end,
                        loss.channel == Fault::all_channels ? std::nullopt : std::optional(loss.channel),
                        loss.kind == Fault::Kind::blind);
  }
  return lost;
}

/// Leaves out the losses of channels that the stream does not have.
inline Faults faults_of(const LostFrames& lost, Rate rate, std::size_t channels) {
  Faults faults{channels};
  for (const auto& [first, end, channel, is_blind] : lost) {
    if (channel && static_cast<std::size_t>(*channel) >= channels) continue;
    faults.list.push_back(loss_of({first, end}, channel, is_blind, rate));
  }
  return faults;
}

}  // namespace dsp::python
