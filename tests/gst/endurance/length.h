// Chooses the length of the endurance tests. They are short by default, and long when tests/endure runs them.
#pragma once

#include <cstdlib>

namespace dsp::gst::test {

template <class T>
T short_or_long(T brief, T lasting) {
  return std::getenv("DSP_ENDURE") ? lasting : brief;
}

}  // namespace dsp::gst::test
