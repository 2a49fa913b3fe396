#include "core/engine/registry.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {
namespace {

std::vector<StageInfo (*)()>& describers() {
  static std::vector<StageInfo (*)()> list;
  return list;
}

}  // namespace

void register_stage(StageInfo (*describe)()) noexcept { describers().push_back(describe); }

const std::vector<StageInfo>& registered_stages() {
  // Never destroyed, since elements may still run while the program exits.
  static const auto* const stages = [] {
    auto* all = new std::vector<StageInfo>;
    for (const auto describe : describers()) all->push_back(describe());
    std::ranges::sort(*all, {}, [](const StageInfo& stage) { return std::string_view(stage.name); });
    return all;
  }();
  return *stages;
}

const StageInfo& stage_named(std::string_view name) {
  std::string known;
  for (const StageInfo& stage : registered_stages()) {
    if (name == stage.name) return stage;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", stage.name);
  }
  fail(ErrorCode::settings, "there is no stage {}; the stages are: {}", name, known);
}

}  // namespace dsp
