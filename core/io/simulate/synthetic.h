// A simulated recording with known spikes and known drift.
//
// Every sample is a function of the settings, its frame and its channel. What channels share (common noise,
// spikes, the sine) is a continuous signal, which each channel samples with its own ADC delay.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/io/file/output_file.h"
#include "core/io/recording.h"
#include "core/io/simulate/cells.h"
#include "core/io/simulate/coloured_noise.h"
#include "core/io/simulate/probe_noise.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class Wave {
  spikes,   ///< `noise`, and `PlainUnits`.
  noise,    ///< A constant offset on each channel, plus common noise and independent noise.
  sine,     ///< Only a sine at a thirtieth of the rate, on every channel.
  impulse,  ///< Only a one-frame pulse in the middle of each tenth of a second, on every channel.
  cells,    ///< `noise`, coloured noise, and `SimulatedCells`, which may drift.
};

/// What only `Wave::cells` uses.
struct TissueSettings : CellSettings, DriftSettings {
  double coloured_noise_uv = 8;
};

class SyntheticRecording final : public Recording {
 public:
  struct Settings {
    std::int32_t channels = 384;
    double rate_hz = 30000;
    double duration_s = 10;
    Wave wave = Wave::spikes;
    std::int64_t seed = 0;
    ProbeLayout probe = ProbeLayout::neuropixels_1;
  };

  /// The height of the sine and of the impulse.
  static constexpr int test_counts = 400;

  explicit SyntheticRecording(const Settings& settings, const TissueSettings& tissue = {});

  /// The spikes whose peak is in [first_frame, end_frame), ordered by frame and then channel.
  [[nodiscard]] std::vector<TrueSpike> spikes(std::int64_t first_frame, std::int64_t end_frame) const;
  [[nodiscard]] const SimulatedDrift& drift() const { return drift_; }
  /// All spikes as CSV, with the header frame,time,channel,amplitude,unit,sigma.
  void write_truth(const Destination& destination) const;

 private:
  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override;
  void fill_test_wave(std::int64_t frame, std::span<float> row) const;

  Wave wave_;
  AdcPattern adcs_;
  ProbeNoise noise_;
  SimulatedDrift drift_;
  std::optional<ColouredNoise> coloured_noise_;
  /// Null for a wave without spikes.
  std::unique_ptr<const SpikeSource> source_;
  /// One period, from `AdcPattern::sampled`.
  std::vector<float> sine_;
};

}  // namespace dsp
