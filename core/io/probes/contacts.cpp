#include "core/io/probes/contacts.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// Wires contacts to electrodes in order. Probes from probeinterface's library have no wiring, nor has a bare
/// list of positions.
void wire_in_order(Contacts& contacts, std::span<const Channel> channels, const std::string& label,
                   const Logger& logger) {
  const auto electrodes = std::ranges::count(channels, ChannelKind::electrode, &Channel::kind);
  if (electrodes != std::ssize(contacts.all)) {
    fail(ErrorCode::settings, "{} has {} contacts for {} electrodes; add {} to say which is which", label,
         contacts.all.size(), electrodes,
         contacts.wiring_name.empty() ? "a column \"channel\"" : contacts.wiring_name);
  }
  if (!contacts.wiring_name.empty()) {
    logger.warn(fmt::format("{} has no {}; taking its contacts to be in the channels' order", label,
                            contacts.wiring_name));
  }
  auto contact = contacts.all.begin();
  for (std::size_t index = 0; index < channels.size(); ++index) {
    if (channels[index].kind == ChannelKind::electrode) contact++->channel = index;
  }
}

}  // namespace

void wire_contacts(Contacts contacts, const std::string& label, std::span<Channel> channels,
                   const Logger& logger) {
  if (std::ranges::none_of(contacts.all,
                           [](const Contact& contact) { return contact.channel.has_value(); })) {
    wire_in_order(contacts, channels, label, logger);
  }
  // Kilosort's maps may list the sync word, as a channel that is not connected.
  const auto is_electrode = [&](std::int64_t index) {
    return index < std::ssize(channels) && channels[index].kind == ChannelKind::electrode;
  };
  std::erase_if(contacts.all, [&](const Contact& contact) {
    return contact.channel.value_or(-1) < 0 || (!contact.usable && !is_electrode(*contact.channel));
  });
  if (contacts.all.empty()) fail(ErrorCode::settings, "{} wires no contact to a channel", label);

  for (Channel& channel : channels) {
    channel.position.reset();
    channel.group.reset();
  }
  std::vector<bool> is_wired(channels.size());
  for (const auto& [position, group, index, usable] : contacts.all) {
    if (!is_electrode(*index)) {
      fail(ErrorCode::settings,
           "{} wires a contact to channel {}, which is not an electrode among the recording's {} channels, "
           "counted from 0",
           label, *index, channels.size());
    }
    if (is_wired[*index]) fail(ErrorCode::format, "{} wires two contacts to channel {}", label, *index);
    is_wired[*index] = true;
    if (!std::isfinite(position.x_um + position.y_um + position.z_um)) {
      if (usable) fail(ErrorCode::format, "{} has no finite position for channel {}", label, *index);
    } else {
      channels[*index].position = position;
      channels[*index].group = group;
    }
    channels[*index].usable &= usable;
  }
  std::size_t unwired = 0;
  for (Channel& channel : channels) {
    if (channel.is_active() && !channel.position) {
      channel.usable = false;
      ++unwired;
    }
  }
  if (unwired > 0) {
    logger.inform(fmt::format("{} leaves {} of {} channels unwired; they enter no estimate and fire no event",
                              label, unwired, channels.size()));
  }
}

std::vector<std::int32_t> number_groups(const std::vector<std::string>& names) {
  const auto whole = [](const std::string& name) {
    const double number = parse_number<double>(name).value_or(-1);
    return number >= 0 && number < 0x1p24 && number == std::floor(number) ? static_cast<std::int32_t>(number)
                                                                          : -1;
  };
  std::vector<std::int32_t> numbers(names.size());
  std::ranges::transform(names, numbers.begin(), whole);
  if (std::ranges::count(numbers, -1) == 0) return numbers;

  std::map<std::string_view, std::int32_t, decltype(&is_naturally_before)> ranks(is_naturally_before);
  for (const std::string& name : names) ranks[name];
  for (std::int32_t next = 0; auto& [name, rank] : ranks) rank = next++;
  std::ranges::transform(names, numbers.begin(), [&](const std::string& name) { return ranks[name]; });
  return numbers;
}

}  // namespace dsp
