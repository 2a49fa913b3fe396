#include "core/run/check/verdict.h"

#include <cstdlib>
#include <fstream>

#include "core/base/error.h"
#include "core/device/backends.h"

namespace dsp {
namespace {

constexpr std::string_view passed_line = "passed", begun_line = "begun", failed_prefix = "failed: ";

/// As the XDG Base Directory Specification has it. Empty if the user has no home.
std::filesystem::path cache_folder() {
  const char *const cache = std::getenv("XDG_CACHE_HOME"), *const home = std::getenv("HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "gst-dsp";
  return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache/gst-dsp" : "";
}

/// Two builds of one version may have different kernels.
std::size_t kernels_hash() {
  std::size_t hash = 0;
  for (const kernels::KernelInfo& kernel : kernels::all_kernels()) {
    for (const kernels::GpuCode& code : kernel.on_gpu()) {
      for (const auto binary : {code.cuda, code.spirv, code.hip})
        hash = 31 * hash +
               std::hash<std::string_view>{}({reinterpret_cast<const char*>(binary.data()), binary.size()});
    }
  }
  return hash;
}

}  // namespace

std::string Verdict::subject() const {
  static const std::size_t kernels = kernels_hash();
  return fmt::format("gst-dsp {} ({:x}), backend={}, {}, {}, {} lanes", DSP_VERSION, kernels,
                     name_of(device_.backend), device_.name, device_.driver, device_.limits.subgroup);
}

std::filesystem::path Verdict::path() const {
  const std::filesystem::path folder = cache_folder();
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) return {};
  return folder / fmt::format("check-{:016x}.txt", std::hash<std::string>{}(subject()));
}

void Verdict::claim() {
  std::error_code ignored;
  std::filesystem::create_directories(cache_folder(), ignored);
  try {
    lock_.emplace(path()).lock();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A verdict in a folder that cannot be written may still be read.
  }
}

std::string Verdict::read() const {
  std::ifstream file(path());
  std::string first, second;
  return std::getline(file, first) && first == subject() && std::getline(file, second) ? second : "";
}

void Verdict::write(std::string_view line) const {
  std::ofstream(path()) << subject() << '\n' << line << '\n';
}

std::optional<std::string> Verdict::problem() const {
  const std::string line = read();
  if (line == passed_line) return "";
  if (line.starts_with(failed_prefix) && line != failed_prefix) return line.substr(failed_prefix.size());
  return {};
}

void Verdict::begin() const {
  read() == begun_line ? remember("two programs in a row ended during the check") : write(begun_line);
}

void Verdict::remember(const std::string& problem) const {
  write(problem.empty() ? std::string(passed_line) : std::string(failed_prefix) + problem);
}

void Verdict::forget() const { write(""); }

}  // namespace dsp
