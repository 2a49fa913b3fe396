#include "core/run/check/verdict.h"

#include <cstdlib>
#include <fstream>

#include "core/base/error.h"
#include "core/device/backends.h"

namespace dsp {
namespace {

constexpr std::string_view passed_line = "passed", failed_prefix = "failed: ";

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

Verdict::Verdict(const DeviceInfo& device)
    : subject_(fmt::format("gst-dsp {} ({:x}), backend={}, {}, {}, {} lanes", DSP_VERSION, kernels_hash(),
                           name_of(device.backend), device.name, device.driver, device.limits.subgroup)) {
  const std::filesystem::path folder = cache_folder();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  if (!std::filesystem::is_directory(folder, ignored)) return;
  path_ = folder / fmt::format("check-{:016x}.txt", std::hash<std::string>{}(subject_));
  try {
    lock_.emplace(path_).lock();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A verdict in a folder that cannot be written may still be read.
  }
}

std::optional<std::string> Verdict::problem() const {
  std::ifstream file(path_);
  std::string subject, line;
  if (!std::getline(file, subject) || subject != subject_ || !std::getline(file, line)) return {};
  if (line == passed_line) return "";
  if (line.starts_with(failed_prefix) && line != failed_prefix) return line.substr(failed_prefix.size());
  return {};
}

void Verdict::remember(const std::string& problem) const {
  std::ofstream(path_) << subject_ << '\n'
                       << (problem.empty() ? passed_line : failed_prefix) << problem << '\n';
}

void Verdict::forget() const { std::ofstream(path_).close(); }

}  // namespace dsp
