#include "gst/batch/folders.h"

#include <glib.h>

#include <set>

#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "gst/batch/record.h"

namespace dsp::batch {
namespace {

/// The target's name behind those of `depth` folders around it.
std::string name_at(const Target& target, std::size_t depth) {
  // It leaves room for the endings of the outputs within the 255 bytes of a file's name.
  constexpr std::size_t max_bytes = 200;
  const auto says_nothing = [](const std::string& name) {
    return g_regex_match_simple(R"(^(recording|experiment|Record Node )\d+)", name.c_str(), G_REGEX_RAW, {});
  };
  std::string name = target.name;
  for (std::filesystem::path folder = target.folder; folder.has_relative_path();
       folder = folder.parent_path()) {
    if (!says_nothing(name) && depth-- == 0) break;
    name = fmt::format("{}_{}", folder.filename().string(), name);
  }
  std::u32string letters = code_points(name);
  // Not every file system takes these.
  std::ranges::replace_if(
      letters,
      [](char32_t letter) {
        return letter < ' ' || std::u32string_view(U"/\\:*?\"<>|").find(letter) != std::u32string::npos;
      },
      U'_');
  while (utf8(letters).size() > max_bytes) letters.erase(0, 1);
  if (letters.empty() || letters[0] == '.') letters.insert(0, U"_");
  return utf8(letters);
}

}  // namespace

std::vector<std::string> folder_names(const std::filesystem::path& out, const std::vector<Target>& targets) {
  // In lower case, since some file systems ignore it.
  std::set<std::string> taken;
  std::map<std::string, std::string> owned;
  for (const std::filesystem::path& entry : folder_entries(out, SIZE_MAX)) {
    const auto record = Record::read(entry);
    if (record) owned.emplace(record->recording, entry.filename());
    if (!std::filesystem::is_directory(entry) || !folder_entries(entry, 1).empty())
      taken.insert(lower_case(entry.filename().string()));
  }
  std::vector<std::string> names;
  for (const Target& target : targets) {
    if (owned.contains(target.identity)) {
      names.push_back(owned[target.identity]);
      continue;
    }
    const auto is_free = [&](std::size_t depth) {
      const std::string name = lower_case(name_at(target, depth));
      return !taken.contains(name) && std::ranges::none_of(targets, [&](const Target& other) {
        return other.folder != target.folder && lower_case(other.name) == lower_case(target.name) &&
               lower_case(name_at(other, depth)) == name;
      });
    };
    const auto deepest = static_cast<std::size_t>(std::distance(target.folder.begin(), target.folder.end()));
    std::size_t depth = 0;
    while (depth < deepest && !is_free(depth)) ++depth;
    const std::string stem = name_at(target, depth < deepest ? depth : 0);
    std::string name = stem;
    for (int number = 2; !taken.insert(lower_case(name)).second; ++number)
      name = fmt::format("{}-{}", stem, number);
    names.push_back(name);
  }
  return names;
}

}  // namespace dsp::batch
