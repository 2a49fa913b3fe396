#include "core/sort/model/time_basis.h"

#include <cmath>

#include "core/design/filter/fractional_delay.h"

namespace dsp::sorting {

BasisWindow::BasisWindow(Rate rate, bool causal)
    : peak(static_cast<int>(rate.frames(causal ? 1.1e-3 : 1.4e-3))),
      length(static_cast<int>(rate.frames(1.4e-3) + rate.frames(2.4e-3))),
      scored_length(8 * static_cast<int>(rate.frames((causal ? 1.6e-3 : 2.1e-3) / 8))),
      first_scored(peak +
                   static_cast<int>(causal ? rate.frames(1e-3) - scored_length : -rate.frames(0.75e-3))),
      is_causal(causal) {}

std::vector<TimeBasis::Columns> at_each_phase(const TimeBasis::Columns& columns) {
  std::vector<TimeBasis::Columns> all;
  for (std::uint32_t phase = 0; phase < kernels::spike_phases; ++phase)
    all.push_back(delayed(columns, static_cast<double>(phase) / kernels::spike_phases));
  return all;
}

TimeBasis::Columns delayed(const TimeBasis::Columns& columns, double frames) {
  constexpr int taps = 24;
  const double whole = std::floor(frames);
  const std::vector<double> weights = fractional_delay(taps, frames - whole);
  TimeBasis::Columns result = TimeBasis::Columns::Zero(columns.rows(), basis_shapes);
  for (Eigen::Index frame = 0; frame < columns.rows(); ++frame) {
    for (int tap = 0; tap < taps; ++tap) {
      const Eigen::Index source = frame - static_cast<Eigen::Index>(whole) - taps / 2 + tap;
      if (source >= 0 && source < columns.rows())
        result.row(frame) += static_cast<float>(weights[tap]) * columns.row(source);
    }
  }
  return result;
}

TimeBasis::Square TimeBasis::delay(double frames) const {
  return filters.transpose() * delayed(shapes, frames);
}

}  // namespace dsp::sorting
