#include "core/stages/filter/resample.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/filter/resampling.h"
#include "core/io/file/parameter_file.h"

namespace dsp {
namespace {

Ratio ratio_for(Rate input, const Resample::Settings& settings) {
  if (settings.up > 0 || settings.down > 0) {
    if (settings.rate_hz > 0)
      fail(ErrorCode::settings, "rate={} is set beside up or down; choose one way", settings.rate_hz);
    return Ratio{std::max(settings.up, 1), std::max(settings.down, 1)}.reduced();
  }
  const bool is_wished = settings.rate_hz == 0;
  if (is_wished && !settings.constraints.rate) return {};
  const Rate wanted = is_wished ? *settings.constraints.rate : Rate::from_hz(settings.rate_hz);
  if (const auto exact = exact_ratio(input, wanted)) return *exact;

  // Caps take no rate that rounds to another.
  double leeway_hz = 1e-4 * wanted.hz();
  if (is_wished)
    leeway_hz = settings.constraints.is_rate_exact ? 1e-13 * wanted.hz() : std::min(leeway_hz, 0.499);
  const auto near =
      simplest_ratio((wanted.hz() - leeway_hz) / input.hz(), (wanted.hz() + leeway_hz) / input.hz());
  if (!near) {
    fail(ErrorCode::settings,
         "no fraction with parts up to {} leads from {} Hz to rate={}; resample in two steps", max_ratio_part,
         input.hz(), wanted.hz());
  }
  return *near;
}

std::vector<double> resampling_taps(Ratio ratio, const Resample::Settings& settings) {
  if (!settings.anti_alias) {
    if (!settings.taps_file.empty())
      fail(ErrorCode::settings, "taps-file is set, but anti-alias=false uses no filter; choose one");
    std::vector<double> holding(ratio.up, 1 / static_cast<double>(ratio.up));
    return holding;
  }
  if (settings.taps_file.empty()) return anti_alias_taps(ratio);
  Array file = load_parameters("taps-file", settings.taps_file);
  if (!file.is_vector() || file.values.empty() || file.values.size() > limits::fir_taps) {
    fail(ErrorCode::settings, "taps-file={} is {}, but a filter is one row or column of 1 to {} taps",
         settings.taps_file, describe_shape(file.shape), limits::fir_taps);
  }
  return std::move(file.values);
}

}  // namespace

Resample::Resample(const OpContext& context, const Settings& settings)
    : SlidingOp(context, ratio_for(context.input.rate, settings)) {
  const std::vector<double> taps = resampling_taps(ratio(), settings);
  const auto up = static_cast<std::size_t>(ratio().up);
  if (ratio().up == ratio().down && settings.taps_file.empty()) return;

  centre_ = settings.anti_alias ? (taps.size() - 1) / 2 : 0;
  const std::size_t after = divide_up(centre_, up),
                    before = sums_.emplace(stream(), taps.size(), ratio()).span() - 1 - centre_ / up;
  slide_with({std::max(before, after), after, settings.edge}, fmt::format("up={} down={}", up, ratio().down));
  sums_->set(
      1, [&](std::size_t index, std::size_t /*channel*/) { return taps[index] * static_cast<double>(up); });
}

void Resample::slide(const Block& window, const Block& result) {
  const std::int64_t newest = window.first_frame + static_cast<std::int64_t>(sums_->span()) - 1;
  sums_->run(window, result, result.first_frame * ratio().down + centre_ - newest * ratio().up);
}

}  // namespace dsp
