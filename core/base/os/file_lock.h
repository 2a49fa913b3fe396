// Keeps other processes away from something. The system releases the lock when its process dies.
#pragma once

#include <filesystem>

namespace dsp::os {

class FileLock {
 public:
  /// Creates the file if need be, and throws if it cannot. The lock is not held yet.
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if another process holds it. On a file system without locks, nobody ever does.
  [[nodiscard]] bool try_lock() const;
  void lock() const;

 private:
  int descriptor_;
};

}  // namespace dsp::os
