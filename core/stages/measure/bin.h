// Counts events in the windows of `windows.h`, by channel or by unit, and gives the counts as a signal.
#pragma once

#include <deque>
#include <optional>

#include "core/engine/windows.h"
#include "core/stages/base/event_op.h"

namespace dsp {

class Bin final : public EventOp {
 public:
  enum class By { channel, unit };

  struct Settings : WindowSettings {
    By by = By::channel;
  };

  Bin(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return grid_.window - 1; }
  void take(const Events& events, Output& output) override;
  void drain(Ending /*ending*/, Output& /*output*/) override { reset(); }
  void reset() override;

 private:
  struct Hit {
    std::int64_t frame;
    std::size_t column;
  };

  void add_hits(const Events& events);

  WindowGrid grid_;
  std::optional<Field> unit_;
  /// The output of each channel; there is none for a digital one.
  std::vector<std::optional<std::size_t>> columns_;
  /// The events from the start of the last window on. The first `counted_` are in `counts_`.
  std::deque<Hit> hits_;
  std::size_t counted_ = 0;
  std::vector<float> counts_;
  std::optional<std::int64_t> next_;
};

}  // namespace dsp
