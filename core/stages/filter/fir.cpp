// dspfir: FIR filters. A causal one matches scipy.signal.lfilter, and a centred one a convolution with
// mode="same". By default the designed taps are centred, and those from a file are causal.
//
// The taps come from `firwin`, a Gaussian or a file, and are convolved into one filter. `Convolver` applies
// it directly or by FFT.
#include <algorithm>
#include <optional>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/fir_design.h"
#include "core/design/filter/fourier.h"
#include "core/design/filter/group_delay.h"
#include "core/design/filter/tapers.h"
#include "core/io/file/parameter_file.h"
#include "core/primitives/convolver.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Fir final : public SlidingOp {
 public:
  struct Settings {
    double highpass_hz = 0;
    double lowpass_hz = 0;
    std::string bandstop;
    int taps = 0;
    Taper taper = Taper::hamming;
    double beta = 5;
    int butterworth = 0;
    double gaussian_s = 0;
    ArraySource taps_file;
    std::optional<bool> zero_phase;
    std::optional<PadMode> edge;

    [[nodiscard]] bool has_design() const {
      return highpass_hz != 0 || lowpass_hz != 0 || !bandstop.empty() || gaussian_s != 0;
    }
  };

  Fir(const OpContext& context, const Settings& settings);

  [[nodiscard]] Response response() const override { return response_; }

 private:
  void slide(const Block& window, const Block& result) override { convolver_->run(window, result); }

  Response response_;
  std::optional<Convolver> convolver_;
};

std::vector<std::vector<double>> load_filters(const ArraySource& source, const ChannelTable& table) {
  if (source.empty()) return {{1.0}};
  const std::size_t channels = table.size();
  const Array file = load_list("taps-file", source, table);
  const bool is_per_channel = file.shape.size() == 2 && file.shape[0] == channels && !file.is_vector();
  if (file.values.empty() || !(is_per_channel || file.is_vector())) {
    fail(ErrorCode::settings, "taps-file={} is {}, but {} channels need one row or column, or {} x N", source,
         describe_shape(file.shape), channels, channels);
  }
  const auto taps = static_cast<std::ptrdiff_t>(is_per_channel ? file.shape[1] : file.values.size());
  std::vector<std::vector<double>> filters;
  for (auto row = file.values.begin(); row != file.values.end(); row += taps)
    filters.emplace_back(row, row + taps);
  return filters;
}

/// Zeros would turn an offset into a step, so only the case that stands for lfilter has them.
PadMode default_fir_edge(const Fir::Settings& settings) {
  if (settings.gaussian_s > 0) return PadMode::reflect;
  return settings.has_design() || settings.zero_phase.value_or(false) ? PadMode::nearest : PadMode::zeros;
}

/// The taps of all designed filters that the settings ask for, convolved into one.
std::vector<double> designed_taps(const Fir::Settings& settings, double rate_hz) {
  std::vector<double> taps =
      settings.gaussian_s > 0 ? gaussian_taps(settings.gaussian_s, rate_hz) : std::vector{1.0};
  const auto add = [&](const Band& band) {
    const int order = band.is_stop ? 0 : settings.butterworth;
    int count = settings.taps;
    if (count == 0) count = order > 0 ? butterworth_length(band, order) : suitable_taps(band);
    taps = convolve(taps, order > 0 ? butterworth_taps(count, band, order)
                                    : firwin(count, band, {settings.taper, settings.beta}));
  };
  if (settings.highpass_hz != 0 || settings.lowpass_hz != 0)
    add({settings.highpass_hz, settings.lowpass_hz, rate_hz});
  if (!settings.bandstop.empty()) add(Band::stop(settings.bandstop, rate_hz));
  return taps;
}

Fir::Fir(const OpContext& context, const Settings& settings) : SlidingOp(context) {
  std::vector<std::vector<double>> filters = load_filters(settings.taps_file, input().table);
  if (!settings.has_design() && settings.taps_file.empty())
    fail(ErrorCode::settings,
         "the filter has no taps: set highpass, lowpass, bandstop, gaussian or taps-file");
  const std::vector<double> designed = designed_taps(settings, input().rate.hz());
  const std::size_t taps = designed.size() + filters[0].size() - 1;
  const PadMode edge = settings.edge.value_or(default_fir_edge(settings));
  Halo halo = convolver_.emplace(context, taps).halo(settings.zero_phase.value_or(false), edge);
  if (!settings.zero_phase.has_value()) {
    halo.after = (designed.size() - 1) / 2;
    halo.before -= halo.after;
  }
  slide_with(halo, fmt::format("a filter of {} taps", taps));
  double longest_delay = 0;
  for (std::vector<double>& filter : filters) {
    filter = convolve(designed, filter);
    longest_delay = std::max(longest_delay, mean_group_delay(filter));
  }
  convolver_->set(filters);
  response_ = {static_cast<double>(taps), longest_delay - static_cast<double>(halo.after)};
}

OptionTable<Fir::Settings> fir_options() {
  using Settings = Fir::Settings;
  return join(
      corner_options<Settings>(),
      join(
          {
              number("taps", &Settings::taps, {0, limits::fir_taps},
                     "Number of taps of the filter designed for highpass and lowpass, and of that for "
                     "bandstop, as in SciPy's firwin. With 0, it is 3.3 * rate / W. The transition width W "
                     "is a quarter of the corner frequency but at least 2 Hz, where the band leaves room for "
                     "that. With butterworth, 0 takes enough taps for the response to decay")
                  .only_with("highpass, lowpass or bandstop",
                             [](const auto& set) {
                               return set.highpass_hz > 0 || set.lowpass_hz > 0 || !set.bandstop.empty();
                             }),
              number("butterworth", &Settings::butterworth, {0, limits::iir_order},
                     "Gives highpass and lowpass the magnitude response of analog Butterworth filters of "
                     "this order, as CatGT does. With 0, they are a windowed sinc")
                  .only_with("highpass or lowpass",
                             [](const auto& set) { return set.highpass_hz > 0 || set.lowpass_hz > 0; }),
              number("gaussian", &Settings::gaussian_s, {0, 1e9},
                     "Standard deviation of a Gaussian smoothing kernel, in seconds. The kernel is cut off "
                     "at 4 standard deviations. 0 means no smoothing"),
              array("taps-file", &Settings::taps_file,
                    "A .npy or text file of filter coefficients: one row or column for all channels, or a "
                    "row for each channel"),
              option_binding::numeric(
                  {"zero-phase",
                   "Whether to centre the filter on each frame, so that a symmetric filter does not shift "
                   "the signal in time. This adds half the filter's length to the latency. With false the "
                   "filter is causal, and events come out that much too late. If it is not set, the designed "
                   "filters are centred, and the coefficients of taps-file are causal, as in SciPy's lfilter",
                   Option::Type::flag},
                  &Settings::zero_phase)
                  .reads_as(true),
              edge_option<Settings>(
                  "How the signal is padded before its start, after its end and at gaps. "
                  "If it is not set, it is nearest, with two exceptions: reflect with gaussian, and zeros "
                  "for a causal filter from taps-file alone, as in SciPy's lfilter")
                  .reads_as(PadMode::nearest),
          },
          taper_options<Settings>()));
}

Stage<Fir> describe_fir() {
  return {{.name = "dspfir",
           .title = "FIR filter",
           .summary =
               "Applies an FIR filter to each channel: a high-pass, low-pass, band-pass or band-stop, "
               "Gaussian smoothing, or your own coefficients. If you set several, they are applied in series",
           .usage = "lowpass=300",
           .examples = {{"lowpass=3000 taps=63 zero-phase=true edge=reflect", "direct"},
                        {"highpass=1000 taps=301", "long"}}},
          fir_options()};
}

const Registration<describe_fir> fir_registration;

}  // namespace
}  // namespace dsp
