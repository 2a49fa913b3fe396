// A `Chain` that Python feeds with arrays or with a whole recording, and the sorting of a recording.
#pragma once

#include "python/core/calls.h"

namespace dsp::python {

void bind_chain(nb::module_& module);

}  // namespace dsp::python
