#include "core/io/file/input_claims.h"

#include "core/io/file/input_file.h"

namespace dsp {
namespace {

thread_local OpenedInputs* innermost = nullptr;

}  // namespace

OpenedInputs::OpenedInputs() : outer_(std::exchange(innermost, this)) {}
OpenedInputs::~OpenedInputs() { innermost = outer_; }

void OpenedInputs::note(const std::filesystem::path& path) {
  // Only chunks come in larger numbers, and no output is named like one.
  constexpr std::size_t max_paths = 1000;
  if (innermost && innermost->paths_.size() < max_paths) innermost->paths_.insert(path);
}

std::vector<std::filesystem::path> OpenedInputs::so_far() {
  if (!innermost) return {};
  return {innermost->paths_.begin(), innermost->paths_.end()};
}

std::shared_ptr<const void> OpenedInputs::claim() const {
  const auto claims = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  for (const std::filesystem::path& path : paths_) claims->push_back(claim_input(path));
  return claims;
}

}  // namespace dsp
