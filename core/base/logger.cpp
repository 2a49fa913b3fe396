#include "core/base/logger.h"

#include "core/base/error.h"

namespace dsp {

void Logger::warn_of_loss(const std::string& words) const {
  if (is_strict) fail(ErrorCode::read, "{} (an error because of strict=true)", words);
  warn(words);
}

}  // namespace dsp
