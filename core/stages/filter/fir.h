// FIR filters: scipy.signal.lfilter, or with `zero_phase` the convolution's centre, as mode="same" gives it.
#pragma once

#include <optional>
#include <string>

#include "core/design/filter/tapers.h"
#include "core/primitives/convolver.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {

class Fir final : public SlidingOp {
 public:
  struct Settings {
    /// 0 for none. With both, the design is a band-pass.
    double highpass_hz = 0;
    double lowpass_hz = 0;
    std::string bandstop;
    /// Of each of those two designs. 0 for what suits its corners at the start.
    int taps = 0;
    Taper taper = Taper::hamming;
    double beta = 5;
    /// Above 0, the pass band has the gain of analog Butterworth filters of this order, in place of a
    /// windowed sinc.
    int butterworth = 0;
    double gaussian_s = 0;
    /// One filter for all channels, or a row for each.
    std::string taps_file;
    bool zero_phase = false;
    /// Unless set: reflect with a Gaussian, and else zeros.
    std::optional<PadMode> edge;
    bool operator==(const Settings&) const = default;
  };

  Fir(const OpContext& context, const Settings& settings);

  /// Takes over corners that keep the filter's length.
  void update(const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;
  /// The designs that the settings ask for, convolved.
  [[nodiscard]] std::vector<double> design(const Settings& settings);
  void use(const std::vector<double>& designed);

  Settings settings_;
  /// The taps of the pass band's design and of the stop band's.
  int pass_taps_ = 0, stop_taps_ = 0;
  std::vector<std::vector<double>> given_;
  std::size_t designed_taps_ = 0;
  std::optional<Convolver> convolver_;
};

}  // namespace dsp
