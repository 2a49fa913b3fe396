#include "core/io/formats/brainvision/sections.h"

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"

namespace dsp::brainvision {
namespace {

std::vector<std::string> fields_in(std::string_view value, std::size_t count) {
  std::vector<std::string> all;
  while (all.size() < count) {
    std::string& field = all.emplace_back(take_until(value, ","));
    for (std::size_t comma = 0; (comma = field.find("\\1", comma)) != std::string::npos;)
      field.erase(comma, 1)[comma] = ',';
  }
  return all;
}

}  // namespace

Sections::Sections(const InputFile& file) : label(file.label()) {
  const std::string all = utf8(code_points(file.text()));
  std::string_view rest = trimmed(all);
  if (!lower_case(take_until(rest, "\r\n")).starts_with("brain"))
    fail(ErrorCode::format, "{} is not a file of BrainVision", label);
  // The comment is free text, and comes last.
  for (std::string section; !rest.empty() && section != "comment";) {
    std::string_view line = take_until(rest, "\r\n");
    if (line.starts_with('[')) {
      section = lower_case(trimmed(line, "[] "));
    } else if (!line.starts_with(';') && line.find('=') != std::string_view::npos) {
      const std::string key = lower_case(take_until(line, "="));
      line = trimmed(line);
      if (line.size() > 1 && line.starts_with('"') && line.ends_with('"'))
        line = line.substr(1, line.size() - 2);
      values_.emplace(std::pair(section, key), line);
      lines_[section].emplace_back(line);
    }
  }
}

std::string_view Sections::text(std::string_view section, std::string_view key) const {
  const auto found = values_.find({lower_case(section), lower_case(key)});
  return found == values_.end() ? std::string_view() : found->second;
}

std::vector<std::string> Sections::fields(std::string_view section, std::string_view key,
                                          std::size_t count) const {
  return fields_in(text(section, key), count);
}

double Sections::number(std::string_view section, std::string_view key, double low, double high,
                        std::optional<double> usual) const {
  const std::string_view value = text(section, key);
  const std::optional<double> found = value.empty() ? usual : number_in_cell(value);
  if (!found || !(*found >= low && *found <= high))
    fail(ErrorCode::format, "{} has {}={:.40}, which must be a number from {} to {}", label, key, value, low,
         high);
  return *found;
}

std::vector<std::vector<std::string>> Sections::lines(std::string_view section, std::size_t count) const {
  std::vector<std::vector<std::string>> all;
  if (const auto found = lines_.find(lower_case(section)); found != lines_.end()) {
    for (const std::string& line : found->second) all.push_back(fields_in(line, count));
  }
  return all;
}

std::filesystem::path companion(const std::filesystem::path& location, const Sections& header,
                                std::string_view key, const char* extension) {
  std::string name(header.text("Common Infos", key));
  name.erase(0, name.find_last_of("/\\") + 1);
  if (name.starts_with("$b")) name.replace(0, 2, location.stem());
  const std::filesystem::path named = file_in(location.parent_path(), name),
                              renamed = sibling(location, extension);
  return (name.empty() || !exists_at(named)) && (name.empty() || exists_at(renamed)) ? renamed : named;
}

}  // namespace dsp::brainvision
