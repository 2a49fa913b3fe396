// One-sided spectra of each window: scipy.signal.welch, which with a single segment is a short-time spectrum.
//
// A segment whose length is no power of two goes by Bluestein's convolution, so that the bins are SciPy's.
#pragma once

#include <string>

#include "core/design/filter/spectrum_layout.h"
#include "core/design/filter/tapers.h"
#include "core/primitives/batched_fft.h"
#include "core/primitives/reduce.h"
#include "core/stages/base/windowed_op.h"
#include "kernels/fft/fft_power.k"

namespace dsp {

class Spectrum final : public WindowedOp {
 public:
  enum class Measure {
    density,    ///< scaling="density"
    power,      ///< scaling="spectrum"
    magnitude,  ///< That of scipy.signal.stft.
  };

  struct Settings : WindowSettings {
    /// 0 for the whole window.
    double segment_s = 0;
    double overlap = 0.5;
    Taper taper = Taper::hann;
    double beta = 5;
    /// Whether each segment loses its mean.
    bool detrend = true;
    Measure measure = Measure::density;
    /// With these, the outputs are the density's integrals.
    std::string bands;
    double min_frequency_hz = 0;
    /// 0 for half the rate.
    double max_frequency_hz = 0;
  };

  Spectrum(const OpContext& context, const Settings& settings);

 private:
  void measure(const Block& frames, const Block& result) override;
  void prepare_transform(const std::vector<double>& taper);
  void prepare_sums(const std::vector<BinRange>& ranges, const std::vector<double>& taper);
  void name_outputs(const std::vector<BinRange>& ranges);
  /// Fills a frame of `result` for each segment.
  void measure_segments(const Block& frames, const Block& result);

  Settings settings_;
  Bins bins_;
  kernels::Segments segments_{};
  BatchedFft transform_;
  Reducer reducer_;
  KernelHandle<kernels::FftPowerArgs> power_;
  Buffer<float> taper_, scales_;
  Buffer<std::uint32_t> limits_, rows_;
  Pool unaveraged_;
};

}  // namespace dsp
