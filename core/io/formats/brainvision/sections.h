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
  /// The `fields` of each line of a section, in the file's order, even where a key repeats.
  [[nodiscard]] std::vector<std::vector<std::string>> lines(std::string_view section,
                                                            std::size_t count) const;

  std::string label;

 private:
  std::map<std::pair<std::string, std::string>, std::string> values_;
  std::map<std::string, std::vector<std::string>> lines_;
};

/// The file that `header`, which is at `location`, names under `key`. If the three files have been renamed,
/// it is the one of the header's own name.
std::filesystem::path companion(const std::filesystem::path& location, const Sections& header,
                                std::string_view key, const char* extension);

}  // namespace dsp::brainvision
