// Picks channels of a table.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// The channels that `list` names, in its order. An item is an index (100), a range (0-95), a name (C3), a
/// pattern (AP*), a group (group:2), or one of the classes electrodes, analog, digital, usable, unusable and
/// all. Where names are numbers, index:3 and name:3 say which is meant. Throws, naming `property`, if an item
/// other than a class matches nothing, or if the numbers could be either.
std::vector<std::size_t> choose_channels(std::string_view property, std::string_view list,
                                         const ChannelTable& table);

/// The one channel of that index or name, if there is one. Throws if it could be either, naming `property`
/// and its value `list`.
std::optional<std::size_t> find_channel(std::string_view property, std::string_view list,
                                        std::string_view item, const ChannelTable& table);

std::vector<std::size_t> channels_where(const ChannelTable& table,
                                        const std::function<bool(const Channel&)>& holds);

ChannelTable subset(const ChannelTable& table, std::span<const std::size_t> channels);

}  // namespace dsp
