#include "core/engine/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>

#include "core/base/error.h"

namespace dsp {
namespace {

std::vector<StageInfo (*)()>& describers() {
  static std::vector<StageInfo (*)()> list;
  return list;
}

struct AddedStages {
  std::mutex lock;
  std::map<std::string, StageInfo, std::less<>> by_name;
};

AddedStages& added_stages() {
  static auto* const added = new AddedStages;
  return *added;
}

const StageInfo* find_own_stage(std::string_view name) {
  const auto found = std::ranges::find(registered_stages(), name, &StageInfo::name);
  return found == registered_stages().end() ? nullptr : &*found;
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

const StageInfo& add_stage(StageInfo stage) {
  const std::string name = stage.name;
  const std::scoped_lock lock(added_stages().lock);
  if (find_own_stage(name) || added_stages().by_name.contains(name))
    fail(ErrorCode::settings, "there is a stage {} already; rename one of the two, or remove it", name);
  return added_stages().by_name.emplace(name, std::move(stage)).first->second;
}

const StageInfo* find_stage(std::string_view name) {
  if (const StageInfo* own = find_own_stage(name)) return own;
  const std::scoped_lock lock(added_stages().lock);
  const auto found = added_stages().by_name.find(name);
  return found == added_stages().by_name.end() ? nullptr : &found->second;
}

const StageInfo& stage_named(std::string_view name) {
  if (const StageInfo* stage = find_stage(name)) return *stage;
  std::vector<std::string_view> known;
  for (const StageInfo& stage : registered_stages()) known.emplace_back(stage.name);
  const std::scoped_lock lock(added_stages().lock);
  for (const auto& [added, stage] : added_stages().by_name) known.emplace_back(added);
  fail(ErrorCode::settings, "there is no stage {}; the stages are: {}", name, fmt::join(known, ", "));
}

}  // namespace dsp
