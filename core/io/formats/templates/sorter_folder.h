// The files in the output folder of Kilosort, or in one that SpikeInterface saved or exported for Phy.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/array.h"

namespace dsp {

class SorterFolder {
 public:
  /// `path` may also be the folder of SpikeInterface's `run_sorter`, which has the sorter's own in it.
  explicit SorterFolder(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool has(std::string_view name) const;
  /// Nothing if the file is absent. Throws if it is empty, or has another `size`. Its numbers may be NaN.
  [[nodiscard]] std::optional<Array> array(std::string_view name, std::optional<std::size_t> size = {}) const;
  /// The same for whole numbers from -1 up to `end`.
  [[nodiscard]] std::optional<Array> indices(std::string_view name, std::size_t end,
                                             std::optional<std::size_t> size = {}) const;
  /// The value of a line such as "sample_rate = 30000." in params.py. Empty if there is none.
  [[nodiscard]] std::string setting(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace dsp
