// Unbuffered file access. Failures are returned as error codes, for the caller to put into words.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <system_error>
#include <tuple>
#include <utility>

namespace dsp::os {

/// Device, inode, size and modification time. An inode alone is no identity, since the system reuses it.
using FileStamp = std::array<std::int64_t, 5>;

struct FileStatus {
  /// `special` is a pipe, a socket or a device. `unknown` means that the system would not say.
  enum class Kind { missing, unknown, regular, folder, special };

  Kind kind = Kind::unknown;
  std::uint64_t bytes = 0;
  FileStamp stamp{};
};

/// Follows symbolic links.
FileStatus status_of(const std::filesystem::path& path);
/// Why this process may not write to the file; no error if it may.
std::error_code check_writable(const std::filesystem::path& file);
/// Why this process may not create a file in the folder; no error if it may.
std::error_code check_can_create_in(const std::filesystem::path& folder);
/// Whether any code in this process has the file open, under any of its names.
bool is_open_in_this_process(const std::filesystem::path& path);

/// An open file, which child programs do not inherit.
class File {
 public:
  enum class Mode {
    read,
    write,   ///< To something that exists, such as a pipe.
    create,  ///< Fails if the file exists.
  };

  File() = default;
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File() { std::ignore = close(); }

  /// Neither may be called on a file that is open.
  [[nodiscard]] std::error_code open(const std::filesystem::path& path, Mode mode);
  [[nodiscard]] std::error_code open_standard_output();
  /// Network file systems may report a failed write only here.
  std::error_code close() noexcept;

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] FileStatus status() const;

  /// Returns the number of bytes read, which is short only at the end of the file or with an error. Any
  /// number of threads may read at once.
  std::size_t read_at(std::uint64_t position, std::span<std::byte> to, std::error_code& error) const;
  /// Writes all of `bytes` at the current position. After an error, some may have been written.
  [[nodiscard]] std::error_code write(std::span<const std::byte> bytes) const;
  /// Leaves the current position alone.
  [[nodiscard]] std::error_code write_at(std::uint64_t position, std::span<const std::byte> bytes) const;
  /// Cuts the file to that size and moves the position there, if the system allows it.
  void truncate(std::uint64_t bytes) const;

 private:
  int descriptor_ = -1;
};

}  // namespace dsp::os
