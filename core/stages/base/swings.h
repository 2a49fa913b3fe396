// Keeps the times at which channels swing from rail to rail. Such a channel is far larger than any signal, so
// the stages that mix channels leave it out, and it must not hide its neighbours' spikes.
#pragma once

#include <algorithm>
#include <vector>

#include "core/signal/block.h"
#include "core/signal/faults.h"
#include "core/signal/rate.h"

namespace dsp {

/// Some channels in ascending order, and the frame up to which that list holds.
struct ChannelsUntil {
  std::vector<std::int32_t> channels;
  std::int64_t until = INT64_MAX;
};

class Swings {
 public:
  explicit Swings(Rate rate) : rate_(rate) {}

  /// Ignores a fault that is neither a swing nor a restart.
  void add(const Fault& fault);
  /// Takes all faults out of `faults`, and forgets the swings that ended before `frame`.
  void update(std::vector<Fault>& faults, std::int64_t frame);
  void forget_before(std::int64_t frame);
  void reset() { spans_.clear(); }

  [[nodiscard]] bool empty() const { return spans_.empty(); }
  [[nodiscard]] ChannelsUntil at(std::int64_t frame) const;
  [[nodiscard]] bool includes(std::int32_t channel, std::int64_t frame) const;
  /// Whether any swing begins or ends in the frames from `first` to `last`.
  [[nodiscard]] bool changes_within(std::int64_t first, std::int64_t last) const;

  /// Calls `work(part, channels)` for each part of the block in which the same channels swing.
  template <class Work>
  void for_each_part(const Block& block, const Work& work) const {
    for (Block rest = block; !rest.empty();) {
      const ChannelsUntil swinging = at(rest.first_frame);
      const std::size_t frames = std::min(swinging.until, rest.end_frame()) - rest.first_frame;
      work(rest.first(frames), swinging.channels);
      rest = rest.after(frames);
    }
  }

 private:
  struct Span {
    std::int32_t channel;
    std::int64_t first, end;
  };

  Rate rate_;
  std::vector<Span> spans_;
};

}  // namespace dsp
