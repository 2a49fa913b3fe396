#include "core/io/file/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "core/base/error.h"
#include "core/io/file/input_file.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

OwnFiles::Stamp stamp_of(const struct stat& status) {
  return {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino), status.st_size,
          status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

/// Asking the system finds the input under any of its names, and whichever element reads it.
bool is_open_in_this_process(const fs::path& path) {
  std::error_code ignored;
  for (const auto& descriptor : fs::directory_iterator("/dev/fd", ignored)) {
    if (fs::equivalent(descriptor, path, ignored)) return true;
  }
  return false;
}

/// Follows links, even to a file that does not exist yet, so that the file is replaced and the link stays.
fs::path target_of(fs::path path) {
  constexpr int max_links = 40;
  std::error_code ignored;
  for (int link = 0; link < max_links && fs::is_symlink(path, ignored); ++link) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return fs::absolute(path, ignored);
}

}  // namespace

void OwnFiles::add(const Stamp& stamp) {
  const std::scoped_lock locked(lock_);
  stamps_.insert(stamp);
}

bool OwnFiles::contains(const Stamp& stamp) const {
  const std::scoped_lock locked(lock_);
  return stamps_.contains(stamp);
}

bool Destination::is_stream() const {
  std::error_code ignored;
  return is_standard_output() || fs::is_other(path, ignored);
}

void Destination::check() const {
  const std::string label = file_label(property, path);
  if (is_standard_output()) return;
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(ErrorCode::write, "{} is a folder; name a file in it", label);
    if (!S_ISREG(status.st_mode)) return;
    if (is_claimed(path) || is_open_in_this_process(path)) {
      fail(ErrorCode::write, "{} is a file that this program is reading or writing; choose another name",
           label);
    }
    if (!overwrite && !(own && own->contains(stamp_of(status)))) {
      fail(ErrorCode::write, "{} exists; choose another name, or set overwrite=true", label);
    }
    if (::access(path.c_str(), W_OK) != 0) fail(ErrorCode::write, "{} is write-protected", label);
  }
  const fs::path folder = target_of(path).parent_path() / "";
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    fail(ErrorCode::write, "{} cannot be made in the folder {}: {}", label, folder.string(),
         std::strerror(errno));
  }
}

OutputFile::OutputFile(const Destination& destination, Visible visible) : destination_(destination) {
  destination.check();
  std::error_code ignored;
  if (destination.is_standard_output()) {
    descriptor_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (fs::is_other(destination.path, ignored)) {
    descriptor_ = ::open(destination.path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    path_ = final_path_ = target_of(destination.path);
    if (visible == Visible::when_closed)
      path_.replace_filename(fmt::format(".{:08x}.part", std::random_device{}()));
    // A new file, rather than the old one emptied, spares its other names and whoever has it mapped.
    ::unlink(path_.c_str());
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail_to_write(errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) release();
  // A file without even its header is of use to nobody.
  if (!path_.empty() && (path_ != final_path_ || size_ == 0)) ::unlink(path_.c_str());
}

void OutputFile::append(std::span<const std::byte> bytes) {
  for (auto rest = bytes; !rest.empty();) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    if (count >= 0) {
      rest = rest.subspan(count);
    } else if (const int error = errno; error != EINTR) {
      const auto whole = static_cast<off_t>(size_);
      if (!path_.empty() && ::ftruncate(descriptor_, whole) == 0) ::lseek(descriptor_, whole, SEEK_SET);
      fail_to_write(error);
    }
  }
  size_ += bytes.size();
}

void OutputFile::rewrite_start(std::span<const std::byte> bytes) {
  const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), 0);
  if (count != std::ssize(bytes)) fail_to_write(count < 0 ? errno : ENOSPC);
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  if (release() != 0) fail_to_write(errno);
  if (path_ != final_path_ && ::rename(path_.c_str(), final_path_.c_str()) != 0) fail_to_write(errno);
  path_.clear();
}

int OutputFile::release() noexcept {
  if (struct stat status{}; destination_.own && ::fstat(descriptor_, &status) == 0) {
    destination_.own->add(stamp_of(status));
  }
  return ::close(std::exchange(descriptor_, -1));
}

void OutputFile::fail_to_write(int error) const {
  fail(ErrorCode::write, "{} cannot be written: {}", file_label(destination_.property, destination_.path),
       std::strerror(error));
}

}  // namespace dsp
