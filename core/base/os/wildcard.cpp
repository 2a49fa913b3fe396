#include "core/base/os/wildcard.h"

#include <fnmatch.h>

namespace dsp::os {

bool matches_wildcard(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace dsp::os
