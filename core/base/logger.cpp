#include "core/base/logger.h"

#include "core/base/error.h"

namespace dsp {

void Logger::warn_of_loss(const std::string& words, bool is_shared) const {
  if (is_strict) fail(ErrorCode::read, "{} (an error because of strict=true)", words);
  (is_shared && warn_of_shared ? warn_of_shared : warn)(words);
}

}  // namespace dsp
