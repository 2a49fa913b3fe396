// FIR filters: scipy.signal.lfilter, or with `zero_phase` the convolution's centre, as mode="same" gives it.
#include <algorithm>
#include <optional>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/fir_design.h"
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
    ArraySource taps_file;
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

std::vector<std::vector<double>> load_filters(const ArraySource& source, std::size_t channels) {
  if (source.empty()) return {{1.0}};
  const Array file = load_parameters("taps-file", source);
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

Fir::Fir(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      settings_(settings),
      pass_taps_(settings.taps),
      stop_taps_(settings.taps),
      given_(load_filters(settings.taps_file, input().channels())) {
  if (settings.highpass_hz == 0 && settings.lowpass_hz == 0 && settings.bandstop.empty() &&
      settings.gaussian_s == 0 && settings.taps_file.empty())
    fail(ErrorCode::settings,
         "the filter has no taps: set highpass, lowpass, bandstop, gaussian or taps-file");
  const std::vector<double> designed = design(settings);
  designed_taps_ = designed.size();
  const std::size_t taps = designed.size() + given_[0].size() - 1;
  const PadMode edge = settings.edge.value_or(settings.gaussian_s > 0 ? PadMode::reflect : PadMode::zeros);
  slide_with(convolver_.emplace(context, taps).halo(settings.zero_phase, edge),
             fmt::format("a filter of {} taps", taps));
  use(designed);
}

void Fir::update(const Settings& settings) {
  if (settings == settings_) return;
  const std::vector<double> designed = design(settings);
  if (designed.size() != designed_taps_)
    fail(ErrorCode::settings,
         "a band cannot come or go while the filter runs, since that changes its length");
  use(designed);
  settings_ = settings;
}

std::vector<double> Fir::design(const Settings& settings) {
  const double rate_hz = input().rate.hz();
  std::vector<double> taps =
      settings.gaussian_s > 0 ? gaussian_taps(settings.gaussian_s, rate_hz) : std::vector{1.0};
  const auto add = [&](const Band& band, int& count) {
    const int order = band.is_stop ? 0 : settings.butterworth;
    if (count == 0) count = order > 0 ? butterworth_length(band, order) : suitable_taps(band);
    taps = convolve(taps, order > 0 ? butterworth_taps(count, band, order)
                                    : firwin(count, band, {settings.taper, settings.beta}));
  };
  if (settings.highpass_hz != 0 || settings.lowpass_hz != 0)
    add({settings.highpass_hz, settings.lowpass_hz, rate_hz}, pass_taps_);
  if (!settings.bandstop.empty()) add(Band::stop(settings.bandstop, rate_hz), stop_taps_);
  return taps;
}

void Fir::use(const std::vector<double>& designed) {
  std::vector<std::vector<double>> filters;
  for (const auto& given : given_) filters.push_back(convolve(designed, given));
  convolver_->set(filters);
}

void Fir::slide(const Block& window, const Block& result) { convolver_->run(window, result); }

OptionTable<Fir::Settings> fir_options() {
  using Settings = Fir::Settings;
  return join(
      corner_options<Settings>(),
      join(
          {
              number("taps", &Settings::taps, {0, limits::fir_taps},
                     "Count of taps of a windowed sinc, as in SciPy's firwin; 0 for transitions a quarter "
                     "as wide as their corner, or 2 Hz")
                  .only_with("highpass, lowpass or bandstop",
                             [](const auto& set) {
                               return set.highpass_hz > 0 || set.lowpass_hz > 0 || !set.bandstop.empty();
                             }),
              number("butterworth", &Settings::butterworth, {0, limits::iir_order},
                     "Order of the analog Butterworth filters whose gain highpass and lowpass take, as in "
                     "CatGT; 0 for a windowed sinc")
                  .only_with("highpass or lowpass",
                             [](const auto& set) { return set.highpass_hz > 0 || set.lowpass_hz > 0; }),
              number("gaussian", &Settings::gaussian_s, {0, 1e9},
                     "Standard deviation of a smoothing Gaussian, cut at 4 of them, in seconds; 0 for none"),
              array("taps-file", &Settings::taps_file,
                    "A .npy or text file of taps: one filter for all channels, or a row for each"),
              flag("zero-phase", &Settings::zero_phase,
                   "Whether to centre the filter on each frame; this looks ahead by half its length"),
              edge_option<Settings>(
                  "What lies beyond a start, an end or a gap; unless set, reflect with gaussian"),
          },
          taper_options<Settings>()));
}

Stage<Fir> describe_fir() {
  return {{.name = "dspfir",
           .title = "FIR filter",
           .summary = "Convolves each channel with a windowed sinc, a Gaussian or given taps; those set "
                      "together cascade",
           .usage = "lowpass=300 zero-phase=true",
           .examples = {{"lowpass=3000 taps=63 zero-phase=true edge=reflect", "direct"},
                        {"highpass=1000 taps=301", "long"}}},
          fir_options()};
}

const Registration<describe_fir> fir_registration;

}  // namespace
}  // namespace dsp
