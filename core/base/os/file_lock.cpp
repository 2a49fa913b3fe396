#include "core/base/os/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/error.h"

namespace dsp::os {

FileLock::FileLock(const std::filesystem::path& file)
    : descriptor_(::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail(ErrorCode::write, "{} cannot be written: {}", file.string(), std::generic_category().message(errno));
  }
}

FileLock::~FileLock() {
  // Closing is not enough while a child has inherited the descriptor.
  ::flock(descriptor_, LOCK_UN);
  ::close(descriptor_);
}

bool FileLock::try_lock() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void FileLock::lock() const {
  while (::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

}  // namespace dsp::os
