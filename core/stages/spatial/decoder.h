// A linear decoder, y[n] = W0 x[n] + W1 x[n-1] + ... + b + A y[n-1]: with lags a Wiener filter, and with
// feedback a steady-state Kalman filter.
//
// The device multiplies each frame by all the W at once. What is left is small and runs frame after frame, so
// the host does it, in double.
#pragma once

#include "core/stages/base/matrix_op.h"

namespace dsp {

class Decoder final : public Op {
 public:
  /// `by_lag` has the montage of each W, and the first includes b. `feedback` is A over the electrodes of
  /// their output, row by row, or empty. Throws if the feedback makes the output grow exponentially.
  Decoder(const OpContext& context, const std::vector<Montage>& by_lag, std::vector<double> feedback);

  [[nodiscard]] std::size_t settling_frames() const override { return lags_ + memory_frames_; }
  [[nodiscard]] Response response() const override {
    return {feedback_.empty() ? static_cast<double>(lags_ + 1) : 0};
  }
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override;
  void process(const Block& block, Output& output) override;
  void drain(Ending /*ending*/, Output& /*output*/) override { pending_.clear(); }
  void reset() override;
  /// Goes on from the old decoder's state, so that a decoded position does not return to 0.
  std::size_t take_over(const Op& old) override;

 private:
  /// Gives W0 x[n], W1 x[n] and so on, side by side.
  struct Products final : MatrixOp {
    Products(const OpContext& context, Montage stacked) : MatrixOp(context, std::move(stacked)) {}
  };

  void start_segment(std::span<const float> products);
  void decode(std::span<const float> products, std::span<float> frame);

  Products products_;
  std::size_t lags_;
  /// The output channels that are decoded. The others pass through.
  std::vector<std::size_t> decoded_;
  std::vector<double> feedback_;
  std::size_t memory_frames_;
  /// Row k is what the frames so far add to the output k + 1 frames from now. Empty before a segment.
  std::vector<double> pending_;
  std::vector<double> latest_;
};

}  // namespace dsp
