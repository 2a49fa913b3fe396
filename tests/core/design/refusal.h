// Matches a call that throws an Error.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/base/error.h"

namespace dsp {

inline auto refuses_with(const std::string& words, Fault fault = Fault::settings) {
  using testing::Property;
  return testing::Throws<Error>(
      testing::AllOf(Property(&Error::fault, fault), Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace dsp
