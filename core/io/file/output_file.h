// Writes files without destroying any by accident.
//
// A writer checks its destination when it starts, but creates the file only once it has something to put
// there. So a run that fails early leaves no output, keeps what was there, and does not stand in the way of
// the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "core/base/os/file.h"

namespace dsp {

/// The files that one element made, as it left them.
class OwnFiles {
 public:
  void add(const os::FileStamp& stamp);
  [[nodiscard]] bool contains(const os::FileStamp& stamp) const;

 private:
  mutable std::mutex lock_;
  std::set<os::FileStamp> stamps_;
};

struct Destination {
  /// Names the file in errors.
  std::string property;
  /// "-" is standard output.
  std::filesystem::path path;
  /// Whether a file that is not among `own` may be replaced. One that this process has open never is.
  bool overwrite = false;
  std::shared_ptr<OwnFiles> own;

  [[nodiscard]] bool is_standard_output() const { return path == "-"; }
  /// Whether it is that, a pipe or a device, beside which no other file belongs.
  [[nodiscard]] bool is_stream() const;
  /// Throws unless an `OutputFile` could be made there. Touches nothing.
  void check() const;
};

class OutputFile {
 public:
  enum class Visible {
    at_once,
    /// The file takes its name in `close`, and vanishes without that.
    when_closed,
  };

  explicit OutputFile(const Destination& destination, Visible visible = Visible::at_once);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Adds all of `bytes` or, if it throws, none. Nothing is held back in memory.
  void append(std::span<const std::byte> bytes);
  /// Replaces the first bytes.
  void rewrite_start(std::span<const std::byte> bytes);
  /// Throws if the system reports a failed write only now, as network file systems do.
  void close();

 private:
  /// Throws if there is an error.
  void check(std::error_code error) const;
  /// Records the file among the element's own, and closes it.
  std::error_code release() noexcept;

  Destination destination_;
  /// Where a link leads, and where the bytes go until the file is closed. Both are empty for a pipe or a
  /// device.
  std::filesystem::path final_path_, path_;
  os::File file_;
  std::uint64_t size_ = 0;
};

}  // namespace dsp
