#include "core/stages/filter/fir.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/design/filter/fir_design.h"
#include "core/io/file/parameter_file.h"

namespace dsp {
namespace {

std::vector<std::vector<double>> load_filters(const std::string& path, std::size_t channels) {
  if (path.empty()) return {{1.0}};
  const Array file = load_parameters("taps-file", path);
  const bool is_per_channel = file.shape.size() == 2 && file.shape[0] == channels && !file.is_vector();
  if (file.values.empty() || !(is_per_channel || file.is_vector())) {
    fail(ErrorCode::settings, "taps-file={} is {}, but {} channels need one row or column, or {} x N", path,
         describe_shape(file.shape), channels, channels);
  }
  const auto taps = static_cast<std::ptrdiff_t>(is_per_channel ? file.shape[1] : file.values.size());
  std::vector<std::vector<double>> filters;
  for (auto row = file.values.begin(); row != file.values.end(); row += taps)
    filters.emplace_back(row, row + taps);
  return filters;
}

}  // namespace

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

}  // namespace dsp
