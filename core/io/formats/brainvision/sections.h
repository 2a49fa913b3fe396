// BrainVision's header and marker files: sections of KEY=VALUE lines.
#pragma once

#include <map>
#include <optional>

#include "core/io/file/input_file.h"

namespace dsp::brainvision {

class Sections {
 public:
  /// Throws unless the first line names the format.
  explicit Sections(const InputFile& file);

  /// Empty if it is missing. The case of letters does not matter in the section and the key.
  [[nodiscard]] std::string_view text(std::string_view section, std::string_view key) const;
  /// The first `count` fields between the value's commas. Those that it lacks are empty.
  [[nodiscard]] std::vector<std::string> fields(std::string_view section, std::string_view key,
                                                std::size_t count) const;
  /// Throws if it is no number from `low` to `high`, or if it is missing and there is no `usual` one.
  [[nodiscard]] double number(std::string_view section, std::string_view key, double low, double high,
                              std::optional<double> usual = {}) const;
  /// The keys of a section, in lower case and in the file's order.
  [[nodiscard]] std::vector<std::string> keys(std::string_view section) const;

  std::string label;

 private:
  std::map<std::pair<std::string, std::string>, std::string> values_;
  std::map<std::string, std::vector<std::string>> keys_;
};

}  // namespace dsp::brainvision
