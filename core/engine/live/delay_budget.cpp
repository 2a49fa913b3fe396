#include "core/engine/live/delay_budget.h"

#include <utility>

#include "core/base/error.h"

namespace dsp {

void DelayBudget::check(double others_s, double own_s, std::optional<double> limit_s, bool is_live,
                        const Logger& logger) {
  constexpr double noticeable_s = 1, rounding_s = 1e-9;
  const double bound_s = limit_s.value_or(noticeable_s) + rounding_s, total_s = others_s + own_s;
  if (total_s <= bound_s || own_s == 0) return;
  if (limit_s) {
    fail(ErrorCode::settings,
         "it looks {:.4g} s ahead, which brings the chain to {:.4g} s, past max-latency={}; {}", own_s,
         total_s, *limit_s,
         is_live ? "gst-dsp-info --latency shows each stage's share"
                 : "a live stream may need less, as gst-dsp-info --latency shows");
  }
  if (!is_live || others_s > bound_s || std::exchange(has_warned_, true)) return;
  logger.warn(
      fmt::format("it looks {:.3g} s ahead, so the live output comes {:.3g} s late; gst-dsp-info "
                  "--latency shows each stage's share",
                  own_s, total_s));
}

}  // namespace dsp
