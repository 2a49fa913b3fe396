#include "core/io/formats/brainvision/sections.h"

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"

namespace dsp::brainvision {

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
      if (values_.emplace(std::pair(section, key), line).second) keys_[section].push_back(key);
    }
  }
}

std::string_view Sections::text(std::string_view section, std::string_view key) const {
  const auto found = values_.find({lower_case(section), lower_case(key)});
  return found == values_.end() ? std::string_view() : found->second;
}

std::vector<std::string> Sections::fields(std::string_view section, std::string_view key,
                                          std::size_t count) const {
  std::vector<std::string> all;
  for (std::string_view rest = text(section, key); all.size() < count;) {
    std::string& field = all.emplace_back(take_until(rest, ","));
    for (std::size_t comma = 0; (comma = field.find("\\1", comma)) != std::string::npos;)
      field.erase(comma, 1)[comma] = ',';
  }
  return all;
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

std::vector<std::string> Sections::keys(std::string_view section) const {
  const auto found = keys_.find(lower_case(section));
  return found == keys_.end() ? std::vector<std::string>() : found->second;
}

}  // namespace dsp::brainvision
