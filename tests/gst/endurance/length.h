// Each test here has a short form, and a long one that tests/endure chooses.
#pragma once

#include <cstdlib>

namespace dsp::gst::test {

template <class T>
T short_or_long(T brief, T lasting) {
  return std::getenv("DSP_ENDURE") ? lasting : brief;
}

}  // namespace dsp::gst::test
