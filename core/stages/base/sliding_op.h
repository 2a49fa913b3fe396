// The base class of ops that compute each output frame from the input frames around it, such as FIR filters.
// Digital channels pass through unchanged.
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
  [[nodiscard]] std::size_t settling_frames() const override {
    return history_ ? history_->halo().before : 0;
  }
  [[nodiscard]] Response response() const override {
    return {history_ ? static_cast<double>(history_->halo().frames() + 1) : 0};
  }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 protected:
  /// With a ratio, output frame k has the time of input frame `k * down / up`.
  explicit SlidingOp(const OpContext& context, Ratio ratio = {});

  /// Sets the halo: the input frames needed on each side of an output frame. Until it is called, blocks pass
  /// through unchanged. `cause` is the setting to name in the error if the halo is too large. In the middle
  /// of a segment, call `drain` first.
  void slide_with(Halo halo, std::string_view cause);
  [[nodiscard]] const History* history() const { return history_.get(); }
  [[nodiscard]] Ratio ratio() const { return ratio_; }

  /// Fills `result`, which is not empty, from `window`: the matching input frames with their halo.
  virtual void slide(const Block& window, const Block& result) = 0;
  /// May correct each block before it is output, when its digital channels are in place.
  virtual void finish(const Block& /*result*/) {}

 private:
  void put(const History::Ready& ready, Output& output);

  Ratio ratio_;
  DigitalBypass digital_;
  std::unique_ptr<History> history_;
};

}  // namespace dsp
