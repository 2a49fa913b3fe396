// Matches a call that throws an Error.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/base/error.h"

namespace dsp {

inline auto refuses_with(const std::string& words, ErrorCode code = ErrorCode::settings) {
  using testing::Property;
  return testing::Throws<Error>(
      testing::AllOf(Property(&Error::code, code), Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace dsp
