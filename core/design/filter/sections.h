// IIR filters as cascades of second-order sections.
#pragma once

#include <vector>

namespace dsp {

/// (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2): a row of SciPy's `sos`.
struct Section {
  double b0 = 1, b1 = 0, b2 = 0, a1 = 0, a2 = 0;
};

using Sections = std::vector<Section>;

}  // namespace dsp
