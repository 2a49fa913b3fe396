#include "core/design/filter/band.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/number_text.h"

namespace dsp {

void check_frequency(std::string_view property, double hz, double rate_hz) {
  if (std::isnan(hz) || hz < 0) {
    fail(ErrorCode::settings, "{}={} is not a frequency above 0 Hz (or 0, for none)", property, hz);
  }
  if (hz >= rate_hz / 2) {
    fail(ErrorCode::settings, "{}={} is not below half the rate ({} Hz)", property, hz, rate_hz / 2);
  }
}

Band Band::stop(std::string_view corners, double rate_hz) {
  const std::vector<double> hz = parse_number_list("bandstop", corners);
  if (hz.size() != 2) fail(ErrorCode::settings, "bandstop={} is not two frequencies such as 48,52", corners);
  return {hz[0], hz[1], rate_hz, true};
}

void Band::check() const {
  if (!std::isfinite(rate_hz) || rate_hz <= 0)
    fail(ErrorCode::settings, "rate={} is not a frequency above 0 Hz", rate_hz);
  if (is_stop && !(lower_hz > 0 && lower_hz < upper_hz && upper_hz < rate_hz / 2)) {
    fail(ErrorCode::settings, "{} is not two rising frequencies between 0 and half the rate ({} Hz)",
         describe(), rate_hz / 2);
  }
  check_frequency("highpass", lower_hz, rate_hz);
  check_frequency("lowpass", upper_hz, rate_hz);
  if (lower_hz == 0 && upper_hz == 0)
    fail(ErrorCode::settings, "the filter has no corner: set highpass, lowpass or both");
  if (upper_hz > 0 && lower_hz >= upper_hz)
    fail(ErrorCode::settings, "highpass={} is not below lowpass={}", lower_hz, upper_hz);
}

std::string Band::describe() const {
  if (is_stop) return fmt::format("bandstop={},{}", lower_hz, upper_hz);
  if (upper_hz == 0) return fmt::format("highpass={}", lower_hz);
  if (lower_hz == 0) return fmt::format("lowpass={}", upper_hz);
  return fmt::format("highpass={} lowpass={}", lower_hz, upper_hz);
}

}  // namespace dsp
