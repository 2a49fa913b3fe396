// How much a test does: `tests/run --full` and tests/endure ask for more than the quick run.
#pragma once

#include <cstdlib>

namespace dsp::gst::test {

inline bool is_full_run() { return std::getenv("DSP_FULL") != nullptr; }

/// The long form is for tests/endure.
template <class T>
T short_or_long(T brief, T lasting) {
  return std::getenv("DSP_ENDURE") ? lasting : brief;
}

}  // namespace dsp::gst::test
