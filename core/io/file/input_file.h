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
  /// `property` is the element property that gave the path, for errors. It is empty for a file that the user
  /// did not name, such as a header.
  InputFile(std::string_view property, const std::filesystem::path& path);

  /// "location=run.bin", for messages.
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] std::filesystem::path absolute_path() const;
  /// The size in bytes at the time of opening.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Fills all of `to` or throws. Any number of threads may read at once.
  void read(std::uint64_t position, std::span<std::byte> to) const;
  /// Throws if the file is beyond the limit for a header or parameter file.
  void check_small() const;
  /// The whole content, without a byte-order mark. Throws for UTF-16, and if `check_small` does.
  [[nodiscard]] std::string text() const;

 private:
  std::string label_, path_;
  os::File file_;
  std::uint64_t size_ = 0;
};

/// "location=run.bin", or the bare path without a property. Throws if the path is empty.
std::string file_label(std::string_view property, const std::filesystem::path& path);

/// ".npy" for "A.NPY".
std::string extension_of(const std::filesystem::path& path);

/// Like std::filesystem::exists, but false instead of an exception.
bool exists_at(const std::filesystem::path& path);
/// `folder / name`. If that does not exist, but does with the extension or the whole name in upper case, that
/// spelling.
std::filesystem::path file_in(const std::filesystem::path& folder, const std::string& name);
/// The file of the same name with another extension, such as ".meta".
std::filesystem::path sibling(const std::filesystem::path& path, const std::string& extension);
/// Up to `maximum` entries of a folder, in natural order ("t10" after "t9"). Empty if the folder cannot be
/// listed.
std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder, std::size_t maximum);

/// Marks a file as an input of this process for as long as the result lives. Writers then refuse to replace
/// it, even while it is not open.
std::shared_ptr<const void> claim_input(const std::filesystem::path& path);
/// Whether `claim_input` holds this file, or a file under this folder.
bool is_claimed(const std::filesystem::path& path);

}  // namespace dsp
