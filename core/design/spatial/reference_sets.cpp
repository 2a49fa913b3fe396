#include "core/design/spatial/reference_sets.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "core/base/error.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

using Scope = ReferenceChoice::Scope;

std::vector<bool> reference_members(const ChannelTable& table, const std::string& list) {
  std::vector<bool> is_member(table.size());
  for (const std::size_t index : list.empty() ? channels_where(table, &Channel::is_active)
                                              : choose_channels("reference-channels", list, table)) {
    if (!table[index].is_electrode())
      fail(ErrorCode::settings, "reference-channels={} has {}, which is no electrode", list,
           table[index].name);
    is_member[index] = true;
  }
  return is_member;
}

std::vector<ReferenceSet> partition(const ChannelTable& table, Scope scope,
                                    const std::vector<bool>& is_member) {
  std::map<std::pair<std::optional<std::int32_t>, double>, ReferenceSet> by_key;
  for (const std::size_t index : channels_where(table, &Channel::is_electrode)) {
    const Channel& channel = table[index];
    ReferenceSet& set = scope == Scope::adc
                            ? by_key[{channel.adc_slot, channel.delay_s}]
                            : by_key[{scope == Scope::group ? channel.group : std::nullopt, 0}];
    set.targets.push_back(index);
    if (is_member[index]) set.members.push_back(index);
  }
  if (by_key.size() == 1 && by_key.contains({std::nullopt, 0}) && scope != Scope::global) {
    fail(ErrorCode::settings, "{}",
         scope == Scope::group
             ? "scope=group needs groups; give them with a probe-file, or group-size on dspchannels"
             : "scope=adc needs to know which channels were digitised together, and this stream has no ADC "
               "delays");
  }
  std::vector<ReferenceSet> sets;
  for (auto& [key, set] : by_key) sets.push_back(std::move(set));
  return sets;
}

std::vector<ReferenceSet> rings(ChannelTable table, const ReferenceChoice& choice,
                                const std::vector<bool>& is_member) {
  if (choice.inner_um >= choice.outer_um)
    fail(ErrorCode::settings, "inner={} is not below outer={}", choice.inner_um, choice.outer_um);
  for (Channel& channel : table) {
    if (channel.is_active() && !channel.position)
      fail(ErrorCode::settings, "scope=local needs positions, and {} has none; give them with a probe-file",
           channel.name);
    // An unusable electrode gets a reference too.
    channel.usable = channel.position.has_value();
  }
  const Neighbourhoods inside = neighbours_within(table, choice.inner_um),
                       within = neighbours_within(table, choice.outer_um);
  std::vector<ReferenceSet> sets;
  for (const std::size_t index : channels_where(table, &Channel::is_active)) {
    ReferenceSet& set = sets.emplace_back(ReferenceSet{{}, {static_cast<std::uint32_t>(index)}});
    std::ranges::set_difference(within[index], inside[index], std::back_inserter(set.members));
    std::erase_if(set.members, [&](std::uint32_t other) { return !is_member[other]; });
  }
  return sets;
}

}  // namespace

std::vector<ReferenceSet> reference_sets(const ChannelTable& table, const ReferenceChoice& choice,
                                         const Logger& logger) {
  const std::vector<bool> is_member = reference_members(table, choice.reference_channels);
  if (std::ranges::count(is_member, true) == 0) {
    logger.warn("no channel is a usable electrode, so the signal passes unchanged");
    return {};
  }
  std::vector<ReferenceSet> sets = choice.scope == Scope::local ? rings(table, choice, is_member)
                                                                : partition(table, choice.scope, is_member);
  std::size_t without = 0, alone = 0;
  for (const ReferenceSet& set : sets) {
    if (set.members.empty())
      without += std::ranges::count_if(set.targets, [&](std::uint32_t index) { return table[index].usable; });
    alone +=
        set.members.size() == 1 && choice.scope != Scope::local && choice.reference_channels.empty() ? 1 : 0;
  }
  if (without > 0)
    logger.warn(
        fmt::format("{} electrodes have no reference within their scope, and pass unchanged", without));
  if (alone > 0)
    logger.warn(fmt::format(
        "{} electrodes are the only usable one of their scope, so each is its own reference, and becomes 0",
        alone));
  std::erase_if(sets, [](const ReferenceSet& set) { return set.members.empty(); });
  return sets;
}

}  // namespace dsp
