// Simple simulated units: each sits on a site, fires regularly and on whole frames, and all have one shape.
#pragma once

#include "core/base/random.h"
#include "core/io/simulate/probe_layout.h"
#include "core/io/simulate/spike_source.h"

namespace dsp {

class PlainUnits final : public SpikeSource {
 public:
  /// Only spikes that lie wholly within the recording's `frames` exist.
  PlainUnits(const Noise& random, const Signal& signal, const AdcPattern& adcs, std::int64_t frames);

  [[nodiscard]] std::vector<TrueSpike> spikes(std::int64_t first_frame,
                                              std::int64_t end_frame) const override;
  void add(const CountRows& rows) const override;

 private:
  struct Unit {
    std::int32_t channel;
    float amplitude_uv;
    /// It fires once in each period, at a random moment that leaves room for the whole waveform.
    std::int64_t period_frames, phase_frames;
    Noise moments;
    /// The trough's depth in counts, on the channels from `first_channel` on.
    std::size_t first_channel;
    std::vector<float> depths;
  };

  std::int64_t frames_;
  std::size_t pattern_;
  /// The frames of a spike before its trough, and its whole length.
  std::int64_t lead_frames_, spike_frames_;
  /// From `AdcPattern::sampled`.
  std::vector<float> waveform_;
  std::vector<Unit> units_;
};

}  // namespace dsp
