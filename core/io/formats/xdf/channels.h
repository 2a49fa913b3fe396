// XDF's conventions for describing the channels of EEG, which LSL streams follow too.
#pragma once

#include <functional>

#include "core/signal/channel_table.h"

namespace dsp::xdf {

/// Locations are in millimetres.
inline constexpr double um_per_mm = 1000;

/// The text of a child of the element `channel`, or with a `parent` of a grandchild. Empty if there is none.
using ChannelText = std::function<std::string_view(const char* parent, const char* name)>;

Channel channel_from(std::size_t index, const ChannelText& text_of);

}  // namespace dsp::xdf
