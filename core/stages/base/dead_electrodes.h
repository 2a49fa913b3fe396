// Follows the times at which electrodes carry no signal: they are flat, swing, or are not finite for longer
// than a loss that is bridged. Those times include all the ringing of the filters upstream, which for LFP may
// last for seconds.
#pragma once

#include <map>
#include <set>

#include "core/engine/upstream/origin.h"
#include "core/signal/losses.h"
#include "core/stages/base/outages.h"

namespace dsp {

class DeadElectrodes {
 public:
  explicit DeadElectrodes(const Signal& signal);

  /// Whether it tells of an electrode that is not finite for long enough to count as dead.
  static bool is_long_loss(const Fault& fault);
  /// For how many frames a frame must wait until it is known which electrodes are dead in it.
  [[nodiscard]] std::int64_t wait_frames(const Origin& origin) const;

  [[nodiscard]] Rate rate() const { return rate_; }

  void follow(const Fault& fault);
  /// The outages within the frames, which come in order. `losses` are those of the stream.
  std::vector<Fault> outages_in(FrameSpan frames, const Origin& origin, const FaultSpans& losses);
  void reset();

 private:
  /// It lies between these times.
  struct Edge {
    double first_s = -HUGE_VAL, last_s = -HUGE_VAL;
  };
  struct Stretch {
    std::int32_t channel;
    /// Whether a signal without noise cannot explain it.
    bool is_certain;
    Edge begins, ends;
  };

  /// Those of usable electrodes that may reach into that time. The earlier ones are forgotten.
  std::vector<Stretch> stretches_within(double first_s, double last_s, const FaultSpans& losses);

  Rate rate_;
  std::vector<bool> is_electrode_;
  std::size_t electrodes_;
  /// The flat stretches whose end is not known, by channel, and the others.
  std::map<std::int32_t, Stretch> flat_;
  std::vector<Stretch> ended_;
  /// The times of swings and of long losses, and those that a file lists.
  FaultSpans lost_;
  /// The channels that have had a certain flat stretch, so that their later ones are certain too.
  std::set<std::int32_t> have_noise_;
  /// The time of the first frame.
  double start_s_ = HUGE_VAL;
};

}  // namespace dsp
