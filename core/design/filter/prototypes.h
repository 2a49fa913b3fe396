// The classical analog low-passes with a corner at 1 rad/s: SciPy's buttap, cheb1ap, cheb2ap, ellipap,
// besselap.
#pragma once

#include "core/design/filter/zpk.h"

namespace dsp {

enum class Family { butter, cheby1, cheby2, ellip, bessel };

struct Prototype {
  Family family = Family::butter;
  int order = 5;
  /// Of the pass band, for cheby1 and ellip.
  double ripple_db = 1;
  /// Of the stop band, for cheby2 and ellip.
  double attenuation_db = 40;

  bool operator==(const Prototype&) const = default;
};

/// Throws if the order is beyond the limit, or if the family has no such filter.
Zpk analog_lowpass(const Prototype& prototype);

}  // namespace dsp
