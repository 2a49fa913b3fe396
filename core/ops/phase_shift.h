// Aligns channels that an ADC sampled one after another, like SpikeInterface's `phase_shift`.
//
// Each channel is delayed by its own fraction of a frame, with a windowed sinc in place of an FFT, so that it
// streams.
#pragma once

#include <optional>

#include "core/device/launch.h"
#include "core/ops/history.h"
#include "core/ops/op.h"
#include "kernels/fir.k"

namespace dsp {

class PhaseShift final : public Op {
 public:
  struct Settings {
    /// Even.
    int taps = 24;
  };

  PhaseShift(const Setup& setup, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return history_ ? taps_ / 2 - 1 : 0; }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void shift(const History::Ready& ready, Output& output);

  std::size_t taps_;
  Program<kernels::FirArgs> fir_;
  Buffer<float> weights_;
  /// Absent where no channel has a delay, and blocks pass as they are.
  std::optional<History> history_;
};

}  // namespace dsp
