#include "core/io/file/input_file.h"

#include <mutex>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/file/input_claims.h"

namespace dsp {
namespace {

struct InputClaims {
  std::mutex lock;
  /// Canonical paths, each with a trailing slash.
  std::vector<std::weak_ptr<const std::string>> paths;
};

InputClaims& claims() {
  static InputClaims all;
  return all;
}

}  // namespace

InputFile::InputFile(std::string_view property, const std::filesystem::path& path)
    : label_(file_label(property, path)), path_(path) {
  using enum os::FileStatus::Kind;
  const os::FileStatus status = os::status_of(path);
  if (status.kind == missing) fail(ErrorCode::not_found, "{} does not exist", label_);
  if (status.kind == folder) fail(ErrorCode::read, "{} is a folder; name a file in it", label_);
  if (status.kind == special) fail(ErrorCode::read, "{} is a pipe or a device, not a file", label_);
  if (const std::error_code error = file_.open(path, os::File::Mode::read))
    fail(ErrorCode::read, "{} cannot be opened: {}", label_, error.message());
  size_ = status.bytes;
  OpenedInputs::note(path);
}

std::filesystem::path InputFile::absolute_path() const {
  // The file's own name stays even if it is a link, since its ending and its header go by that name.
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::absolute(path_, ignored);
  return std::filesystem::weakly_canonical(path.parent_path(), ignored) / path.filename();
}

void InputFile::read(std::uint64_t position, std::span<std::byte> to) const {
  std::error_code error;
  if (file_.read_at(position, to, error) == to.size()) return;
  if (error) fail(ErrorCode::read, "{} cannot be read: {}", label_, error.message());
  fail(ErrorCode::read, "{} was cut short while it was being read", label_);
}

void InputFile::check_small() const {
  if (size_ > limits::parameter_file_bytes) {
    fail(ErrorCode::format, "{} has {} bytes, beyond the limit of {} MiB for a header or parameter file",
         label_, size_, limits::parameter_file_bytes >> 20);
  }
}

std::string InputFile::text() const {
  check_small();
  std::string text(size_, '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorCode::format, "{} is UTF-16 text; save it as UTF-8", label_);
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text.starts_with(mark)) text.erase(0, mark.size());
  return text;
}

std::string file_label(std::string_view property, const std::filesystem::path& path) {
  if (path.empty()) fail(ErrorCode::settings, "{} is not set; it must name a file", property);
  return property.empty() ? path.string() : fmt::format("{}={}", property, path.string());
}

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

bool exists_at(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::filesystem::path file_in(const std::filesystem::path& folder, const std::string& name) {
  std::string shouted = name;
  if (exists_at(folder / name)) return folder / name;
  for (std::size_t index = name.size(); index-- > 0;) {
    if (name[index] >= 'a' && name[index] <= 'z') shouted[index] -= 'a' - 'A';
    if ((index == 0 || index == name.rfind('.')) && exists_at(folder / shouted)) return folder / shouted;
  }
  return folder / name;
}

std::filesystem::path sibling(const std::filesystem::path& path, const std::string& extension) {
  return extension_of(path) == extension ? path
                                         : file_in(path.parent_path(), path.stem().string() + extension);
}

std::vector<std::filesystem::path> folder_entries(const std::filesystem::path& folder, std::size_t maximum) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end && entries.size() < maximum; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries, is_naturally_before,
                    [](const auto& path) { return std::string_view(path.native()); });
  return entries;
}

std::shared_ptr<const void> claim_input(const std::filesystem::path& path) {
  std::error_code ignored;
  auto claim = std::make_shared<const std::string>(std::filesystem::canonical(path, ignored).string() + "/");
  const std::scoped_lock locked(claims().lock);
  std::erase_if(claims().paths, [](const auto& other) { return other.expired(); });
  claims().paths.emplace_back(claim);
  return claim;
}

bool is_claimed(const std::filesystem::path& path) {
  std::error_code error;
  const std::string start = std::filesystem::canonical(path, error).string() + "/";
  const std::scoped_lock locked(claims().lock);
  return !error && std::ranges::any_of(claims().paths, [&](const auto& other) {
    const auto claim = other.lock();
    return claim && claim->starts_with(start);
  });
}

}  // namespace dsp
