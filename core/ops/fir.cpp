#include "core/ops/fir.h"

#include <algorithm>

#include "core/design/fir_design.h"
#include "core/error.h"
#include "core/io/parameter_file.h"
#include "core/limits.h"

namespace dsp {
namespace {

constexpr std::size_t most_direct_taps = 256, most_live_direct_taps = 4096;

std::vector<std::vector<double>> load_filters(const std::string& path, std::size_t channels) {
  if (path.empty()) return {{1.0}};
  const Parameters file = load_parameters("taps-file", path);
  const bool is_per_channel = file.shape.size() == 2 && file.shape[0] == channels && !file.is_vector();
  if (file.values.empty() || !(is_per_channel || file.is_vector())) {
    fail(Fault::settings, "taps-file={} is {}, but {} channels need one row or column, or {} x N", path,
         describe_shape(file.shape), channels, channels);
  }
  const auto taps = static_cast<std::ptrdiff_t>(is_per_channel ? file.shape[1] : file.values.size());
  std::vector<std::vector<double>> filters;
  for (auto row = file.values.begin(); row != file.values.end(); row += taps)
    filters.emplace_back(row, row + taps);
  return filters;
}

}  // namespace

Fir::Fir(const Setup& setup, const Settings& settings)
    : SlidingOp(setup),
      settings_(settings),
      pass_taps_(settings.taps),
      stop_taps_(settings.taps),
      given_(load_filters(settings.taps_file, input().channels())) {
  if (settings.highpass_hz == 0 && settings.lowpass_hz == 0 && settings.bandstop.empty() &&
      settings.gaussian_s == 0 && settings.taps_file.empty())
    fail(Fault::settings, "the filter has no taps: set highpass, lowpass, bandstop, gaussian or taps-file");
  const std::vector<double> designed = design(settings);
  designed_taps_ = designed.size();
  taps_ = designed.size() + given_[0].size() - 1;
  if (taps_ > limits::fir_taps)
    fail(Fault::settings, "the filter has {} taps, and the limit is {}", taps_, limits::fir_taps);

  Reach reach{.after = settings.zero_phase ? (taps_ - 1) / 2 : 0,
              .edge = settings.edge.value_or(settings.gaussian_s > 0 ? Edge::reflect : Edge::zeros)};
  if (taps_ <= (setup.is_live ? most_live_direct_taps : most_direct_taps)) {
    reach.before = direct_.emplace(stream(), taps_).span() - 1 - reach.after;
  } else {
    transform_.emplace(stream(),
                       std::min<std::size_t>((setup.is_live ? 2 : 3) * taps_, 2 * limits::fir_taps));
    reach.before = taps_ - 1 - reach.after;
    // Two segments share a column, and a few channels need several columns each to fill a strip.
    const std::size_t segments = setup.is_live ? 1 : 2 * divide_up(kernels::strip_width, input().channels());
    reach.batch = segments * (transform_->size() - taps_ + 1);
  }
  slide_with(reach, fmt::format("a filter of {} taps", taps_));
  use(designed);
}

void Fir::update(const Settings& settings) {
  if (settings == settings_) return;
  const std::vector<double> designed = design(settings);
  if (designed.size() != designed_taps_)
    fail(Fault::settings, "a band cannot come or go while the filter runs, since that changes its length");
  use(designed);
  settings_ = settings;
}

std::vector<double> Fir::design(const Settings& settings) {
  const double rate_hz = input().rate.hz();
  std::vector<double> taps =
      settings.gaussian_s > 0 ? gaussian_taps(settings.gaussian_s, rate_hz) : std::vector{1.0};
  const auto add = [&](const Band& band, int& count) {
    if (count == 0) count = suitable_taps(band);
    taps = convolve(taps, firwin(count, band, {settings.taper, settings.beta}));
  };
  if (settings.highpass_hz != 0 || settings.lowpass_hz != 0)
    add({settings.highpass_hz, settings.lowpass_hz, rate_hz}, pass_taps_);
  if (!settings.bandstop.empty()) add(Band::stop(settings.bandstop, rate_hz), stop_taps_);
  return taps;
}

void Fir::use(const std::vector<double>& designed) {
  std::vector<std::vector<double>> filters;
  for (const auto& given : given_) filters.push_back(convolve(designed, given));
  if (direct_) {
    direct_->set(filters.size(),
                 [&](std::size_t index, std::size_t channel) { return filters[channel][index]; });
  } else {
    transform_->convolve_with(filters.size(), [&](std::size_t channel) {
      return Complexes(filters[channel].begin(), filters[channel].end());
    });
  }
}

void Fir::slide(const Block& window, const Block& result) {
  if (direct_) return direct_->run(window, result);
  const std::uint32_t size = transform_->size(), step = size - taps_ + 1;
  const kernels::FftEdgeArgs load{
      .segments = {1, 2 * step, 0}, .end_row = size, .second = step, .task = kernels::fft_load_pairs};
  kernels::FftEdgeArgs store = load;
  store.first_row = taps_ - 1;
  store.task = kernels::fft_store_pairs;
  transform_->run(window, divide_up(result.frames(), load.segments.hop), load, {}, {},
                  [&](const Buffer<float>& work, kernels::Strips strips) {
                    transform_->store(work, strips, store, result);
                  });
}

}  // namespace dsp
