// Claims every file that a reader opens, whatever its format, so that no writer replaces one.
#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <vector>

namespace dsp {

/// While it lives, it notes each `InputFile` that is opened on its thread.
class OpenedInputs {
 public:
  OpenedInputs();
  OpenedInputs(const OpenedInputs&) = delete;
  OpenedInputs& operator=(const OpenedInputs&) = delete;
  ~OpenedInputs();

  /// `claim_input` for all of them.
  [[nodiscard]] std::shared_ptr<const void> claim() const;

  /// Those that the innermost one of this thread has noted so far.
  static std::vector<std::filesystem::path> so_far();
  /// `InputFile` calls this.
  static void note(const std::filesystem::path& path);

 private:
  OpenedInputs* outer_;
  std::set<std::filesystem::path> paths_;
};

}  // namespace dsp
