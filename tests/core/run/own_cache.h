// Gives a test an empty cache folder, so that it neither reads nor changes the user's verdicts on devices.
#pragma once

#include <cstdlib>

#include "tests/core/io/scratch.h"

namespace dsp::test {

class OwnCache : public Scratch {
 public:
  OwnCache() { setenv("XDG_CACHE_HOME", (*this / "").c_str(), 1); }
};

}  // namespace dsp::test
