// A simulated Neuropixels 1.0 recording with known spikes.
//
// Every sample is a function of the seed, its frame and its channel. What channels share (common noise,
// spikes, the sine) is a continuous signal, which each channel samples with its own ADC delay.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/random.h"
#include "core/io/file/output_file.h"
#include "core/io/recording.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class Wave {
  spikes,   ///< `noise`, and units that fire on neighbouring sites.
  noise,    ///< A constant offset on each channel, plus common noise and independent noise.
  sine,     ///< Only a sine at a thirtieth of the rate, on every channel.
  impulse,  ///< Only a one-frame pulse in the middle of each tenth of a second, on every channel.
};

class SyntheticRecording final : public Recording {
 public:
  struct Settings {
    std::int32_t channels = 384;
    double rate_hz = 30000;
    double duration_s = 10;
    Wave wave = Wave::spikes;
    std::int64_t seed = 0;
  };

  /// Standard deviations.
  static constexpr double own_noise_uv = 8, common_noise_uv = 12;
  /// The height of the sine and of the impulse.
  static constexpr int test_counts = 400;

  struct Spike {
    /// The trough, once the ADC delays are undone, and the channel where it is deepest.
    std::int64_t frame;
    std::int32_t channel;
    float amplitude_uv;
    std::int32_t unit;
    /// The trough's depth divided by `own_noise_uv`.
    float sigma;
  };

  explicit SyntheticRecording(const Settings& settings);

  /// The spikes whose trough is in [first_frame, end_frame), ordered by frame and then channel.
  [[nodiscard]] std::vector<Spike> spikes(std::int64_t first_frame, std::int64_t end_frame) const;
  /// All spikes as CSV, with the header frame,time,channel,amplitude,unit,sigma.
  void write_truth(const Destination& destination) const;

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

  void add_units(const Noise& noise);
  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override;
  void fill_noise(std::int64_t frame, std::span<float> row) const;
  void fill_test_wave(std::int64_t frame, std::span<float> row) const;
  void add_spike(const Spike& spike, std::int64_t frame, std::span<float> row) const;

  Wave wave_;
  Noise own_noise_, common_noise_;
  /// For each channel, and for those that pad a row.
  std::vector<float> offsets_;
  /// Rows of one value for each channel of the ADCs' pattern: the taps that smooth the common noise, and the
  /// frames of a spike.
  std::vector<float> smoothing_, waveform_;
  /// The frames of a spike before its trough, and its whole length.
  std::int64_t lead_frames_ = 0, spike_frames_ = 0;
  std::vector<Unit> units_;
};

}  // namespace dsp
