// The gates and triggers of a SpikeGLX run, which it counts in the names of its files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace dsp::spikeglx {

/// The parts of "run_g2_t5.imec0.ap.bin". All of CatGT's "run_g2_tcat" is its `run`.
struct FileName {
  explicit FileName(const std::filesystem::path& file);

  std::string run;
  /// "run_g2".
  std::string gate_folder;
  std::optional<unsigned> gate, trigger;
};

/// The files whose numbers are in both lists, such as "0-2,5". An empty list has all numbers. Throws if a
/// listed number has no file.
std::vector<std::filesystem::path> chosen_files(std::vector<std::filesystem::path> files,
                                                std::string_view gates, std::string_view triggers);

}  // namespace dsp::spikeglx
