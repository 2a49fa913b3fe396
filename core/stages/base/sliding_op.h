// An op that makes each frame from the frames around it, channel by channel. Digital channels pass it by.
#pragma once

#include <memory>

#include "core/engine/history.h"
#include "core/engine/op.h"
#include "core/primitives/column_copier.h"

namespace dsp {

class SlidingOp : public Op {
 public:
  [[nodiscard]] std::size_t latency_frames() const final {
    return history_ ? history_->halo().latency_frames() : 0;
  }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 protected:
  /// With a ratio, output k stands at input `k * down / up`.
  explicit SlidingOp(const OpContext& context, Ratio ratio = {});

  /// Until this is called, blocks pass as they are. `cause` names the setting to blame if the reach is too
  /// far. In the middle of a run, what is held must leave first, with `drain`.
  void slide_with(Halo halo, std::string_view cause);
  [[nodiscard]] const History* history() const { return history_.get(); }
  [[nodiscard]] Ratio ratio() const { return ratio_; }

  /// Fills `result`, which is not empty, from a window of the history.
  virtual void slide(const Block& window, const Block& result) = 0;

 private:
  void put(const History::Ready& ready, Output& output);

  Ratio ratio_;
  DigitalBypass digital_;
  std::unique_ptr<History> history_;
};

}  // namespace dsp
