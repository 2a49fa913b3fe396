// Reads files, with errors that name them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/os/file.h"

namespace dsp {

class InputFile {
 public:
  /// `property` names the file in errors; it is empty for one that the user did not name, such as a header.
  InputFile(std::string_view property, const std::filesystem::path& path);

  /// "location=run.bin", for messages.
  [[nodiscard]] const std::string& label() const { return label_; }
  /// In bytes, when it was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Fills all of `to` or throws. Any number of threads may read at once.
  void read(std::uint64_t position, std::span<std::byte> to) const;
  /// Throws if the file is beyond the limit for a header or parameter file.
  void check_small() const;
  /// All of a small file, less a byte-order mark.
  [[nodiscard]] std::string text() const;

 private:
  std::string label_;
  os::File file_;
  std::uint64_t size_ = 0;
};

/// "location=run.bin", or the bare path without a property. Throws if the path is empty.
std::string file_label(std::string_view property, const std::filesystem::path& path);

/// ".npy" for "A.NPY".
std::string extension_of(const std::filesystem::path& path);

/// False also where the system will not say.
bool exists_at(const std::filesystem::path& path);
/// That file of a folder: with its extension or all of its name in upper case, if only that exists.
std::filesystem::path file_in(const std::filesystem::path& folder, const std::string& name);
/// The file of the same name with another extension, such as ".meta".
std::filesystem::path sibling(const std::filesystem::path& path, const std::string& extension);
/// At most `maximum` of what a folder holds, with "t10" after "t9". None if it cannot be listed.
std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder, std::size_t maximum);

/// While the result lives, the file counts as an input of this process even when it is not open.
std::shared_ptr<const void> claim_input(const std::filesystem::path& path);
/// Whether that file, or one under that folder, is claimed.
bool is_claimed(const std::filesystem::path& path);

}  // namespace dsp
