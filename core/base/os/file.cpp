#include "core/base/os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>

namespace dsp::os {
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }
std::error_code error_unless(bool succeeded) { return succeeded ? std::error_code() : last_error(); }

FileStatus status_from(const struct stat& status) {
  using enum FileStatus::Kind;
  return {.kind = S_ISREG(status.st_mode)   ? regular
                  : S_ISDIR(status.st_mode) ? folder
                                            : special,
          .bytes = static_cast<std::uint64_t>(status.st_size),
          .stamp = {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
                    status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

}  // namespace

FileStatus status_of(const std::filesystem::path& path) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) return status_from(status);
  return {errno == ENOENT ? FileStatus::Kind::missing : FileStatus::Kind::unknown};
}

std::error_code check_writable(const std::filesystem::path& file) {
  return error_unless(::access(file.c_str(), W_OK) == 0);
}

std::error_code check_can_create_in(const std::filesystem::path& folder) {
  return error_unless(::access(folder.c_str(), W_OK | X_OK) == 0);
}

bool is_open_in_this_process(const std::filesystem::path& path) {
  std::error_code ignored;
  for (const auto& descriptor : std::filesystem::directory_iterator("/dev/fd", ignored)) {
    if (std::filesystem::equivalent(descriptor, path, ignored)) return true;
  }
  return false;
}

std::error_code File::open(const std::filesystem::path& path, Mode mode) {
  const int flags = mode == Mode::read    ? O_RDONLY
                    : mode == Mode::write ? O_WRONLY
                                          : O_WRONLY | O_CREAT | O_EXCL;
  descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return error_unless(is_open());
}

std::error_code File::open_standard_output() {
  descriptor_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  return error_unless(is_open());
}

std::error_code File::close() noexcept {
  return error_unless(!is_open() || ::close(std::exchange(descriptor_, -1)) == 0);
}

FileStatus File::status() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 ? status_from(status) : FileStatus{};
}

std::size_t File::read_at(std::uint64_t position, std::span<std::byte> to, std::error_code& error) const {
  std::size_t done = 0;
  while (done < to.size()) {
    const ssize_t count =
        ::pread(descriptor_, &to[done], to.size() - done, static_cast<off_t>(position + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) error = last_error();
    if (count <= 0) break;
    done += count;
  }
  return done;
}

std::error_code File::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return last_error();
    if (count > 0) bytes = bytes.subspan(count);
  }
  return {};
}

std::error_code File::write_at(std::uint64_t position, std::span<const std::byte> bytes) const {
  const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
  if (count < 0) return last_error();
  return count == std::ssize(bytes) ? std::error_code() : std::make_error_code(std::errc::no_space_on_device);
}

void File::truncate(std::uint64_t bytes) const {
  const auto size = static_cast<off_t>(bytes);
  if (::ftruncate(descriptor_, size) == 0) ::lseek(descriptor_, size, SEEK_SET);
}

}  // namespace dsp::os
