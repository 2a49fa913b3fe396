#include "core/io/file/output_file.h"

#include <random>

#include "core/base/error.h"
#include "core/base/os/permissions.h"
#include "core/io/file/input_file.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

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

void OwnFiles::add(const os::FileStamp& stamp) {
  const std::scoped_lock locked(lock_);
  stamps_.insert(stamp);
}

bool OwnFiles::contains(const os::FileStamp& stamp) const {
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
  using Kind = os::FileStatus::Kind;
  const os::FileStatus status = os::status_of(path);
  if (status.kind == Kind::folder) fail(ErrorCode::write, "{} is a folder; name a file in it", label);
  if (status.kind == Kind::special) return;
  if (status.kind == Kind::regular) {
    // The second test also finds files that other plugins' elements have open.
    if (is_claimed(path) || os::is_open_in_this_process(path)) {
      fail(ErrorCode::write, "{} is a file that this program is reading or writing; choose another name",
           label);
    }
    if (!overwrite && !(own && own->contains(status.stamp))) {
      fail(ErrorCode::write, "{} exists; choose another name, or set overwrite=true", label);
    }
    if (os::check_writable(path)) fail(ErrorCode::write, "{} is write-protected", label);
  }
  const fs::path folder = target_of(path).parent_path() / "";
  if (const std::error_code error = os::check_can_create_in(folder))
    fail(ErrorCode::write, "{} cannot be made in the folder {}: {}", label, folder.string(), error.message());
}

OutputFile::OutputFile(const Destination& destination, Visible visible) : destination_(destination) {
  destination.check();
  std::error_code ignored;
  if (destination.is_standard_output()) {
    check(file_.open_standard_output());
  } else if (fs::is_other(destination.path, ignored)) {
    check(file_.open(destination.path, os::File::Mode::write));
  } else {
    path_ = final_path_ = target_of(destination.path);
    const auto permissions = os::permissions_of(final_path_);
    if (visible == Visible::when_closed)
      path_.replace_filename(fmt::format(".{:08x}.part", std::random_device{}()));
    // Truncating the old file would also empty its hard links, and crash a program that has it mapped.
    fs::remove(path_, ignored);
    check(file_.open(path_, os::File::Mode::create));
    if (permissions) os::set_permissions(path_, *permissions);
  }
}

OutputFile::~OutputFile() {
  // Only `close` can report an error.
  [[maybe_unused]] const std::error_code unreported = file_.is_open() ? release() : std::error_code();
  // Removes a temporary file, or one that did not even get its header.
  if (std::error_code ignored; !path_.empty() && (path_ != final_path_ || size_ == 0))
    fs::remove(path_, ignored);
}

void OutputFile::append(std::span<const std::byte> bytes) {
  const std::error_code error = file_.write(bytes);
  if (error && !path_.empty()) file_.truncate(size_);
  check(error);
  size_ += bytes.size();
}

void OutputFile::rewrite_start(std::span<const std::byte> bytes) { check(file_.write_at(0, bytes)); }

void OutputFile::close() {
  if (!file_.is_open()) return;
  std::error_code error = release();
  if (!error && path_ != final_path_) fs::rename(path_, final_path_, error);
  check(error);
  path_.clear();
}

std::error_code OutputFile::release() noexcept {
  if (destination_.own) destination_.own->add(file_.status().stamp);
  return file_.close();
}

void OutputFile::check(std::error_code error) const {
  if (!error) return;
  fail(ErrorCode::write, "{} cannot be written: {}", file_label(destination_.property, destination_.path),
       error.message());
}

}  // namespace dsp
