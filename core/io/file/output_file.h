// Writes files without overwriting any by accident.
//
// A writer checks its destination when it starts, but creates the file only once it has data. So a pipeline
// that fails early leaves no output, keeps any old file, and does not block the next attempt.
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

/// The files that one element has written, as they were when it closed them. It may replace these.
class OwnFiles {
 public:
  void add(const os::FileStamp& stamp);
  [[nodiscard]] bool contains(const os::FileStamp& stamp) const;

 private:
  mutable std::mutex lock_;
  std::set<os::FileStamp> stamps_;
};

struct Destination {
  /// The element property that gave the path, for errors.
  std::string property;
  /// "-" is standard output.
  std::filesystem::path path;
  /// Whether a file that is not among `own` may be replaced. A file that this process has open is never
  /// replaced.
  bool overwrite = false;
  std::shared_ptr<OwnFiles> own;

  [[nodiscard]] bool is_standard_output() const { return path == "-"; }
  /// Whether this is standard output, a pipe or a device. Those get no sidecar or other companion files.
  [[nodiscard]] bool is_stream() const;
  /// Throws unless an `OutputFile` could be created here. Changes nothing on disk.
  void check() const;
};

class OutputFile {
 public:
  enum class Visible {
    at_once,
    /// The file has a temporary name until `close`, and is deleted if `close` is never called.
    when_closed,
  };

  explicit OutputFile(const Destination& destination, Visible visible = Visible::at_once);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Appends all of `bytes` or, if it throws, none. Writes are unbuffered.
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
  /// `final_path_` is the destination with links resolved; `path_` is where bytes go until `close`. Both are
  /// empty for a pipe or a device.
  std::filesystem::path final_path_, path_;
  os::File file_;
  std::uint64_t size_ = 0;
};

}  // namespace dsp
