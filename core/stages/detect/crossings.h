// A trigger with hysteresis on each channel. It counts frames, and never looks at a clock.
//
// An excursion begins at the first frame that reaches the level, and ends at the first that is back beyond
// the release. One that is under way when a run starts has no onset, and fires nothing.
#pragma once

#include <optional>

#include "core/device/launch.h"
#include "core/stages/base/detector_op.h"
#include "kernels/detect/crossings.k"

namespace dsp {

class Crossings final : public DetectorOp {
 public:
  /// With `both`, the time between two excursions counts as one too.
  enum class Direction { rising, falling, both };
  enum class Emit { onset, end };

  struct Settings {
    double level = 0;
    /// The level, unless set.
    std::optional<double> release;
    Direction direction = Direction::rising;
    /// The least that an excursion lasts.
    double duration_s = 0;
    /// From the onset of one that fired to the next that may.
    double refractory_s = 0;
    /// Above 0 for a signal that wraps, such as 360 for a phase.
    double period = 0;
    Emit emit = Emit::onset;
    /// From 0 on, the digital channels are watched in place of the others.
    int bit = -1;
  };

  Crossings(const OpContext& context, const Settings& settings);

  /// Takes over the level and the release.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override {
    return emit_ == Emit::end ? "onset:<i8,end:<i8,peak:<i8" : "";
  }

 private:
  struct Trigger {
    bool is_high = false;
    /// Of the present excursion, until it has fired or cannot.
    std::optional<Event> onset;
    Event peak{};
    std::optional<std::int64_t> last_onset;
  };

  void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                       const Buffer<std::uint32_t>& list) override;
  std::int64_t select_events(const Events& candidates, bool ends_segment) override;
  void forget_segment() override { triggers_.assign(input().channels(), {}); }
  /// Fires the excursion if it has lasted long enough by the frame `end`. An event at its end gets `frame`.
  void settle(Trigger& trigger, std::int64_t end, std::int64_t frame);

  Direction direction_;
  Emit emit_;
  std::int64_t shortest_, refractory_;
  KernelHandle<kernels::CrossingsArgs> kernel_;
  kernels::CrossingsArgs arguments_;
  Buffer<float> watched_;
  std::vector<Trigger> triggers_;
};

}  // namespace dsp
