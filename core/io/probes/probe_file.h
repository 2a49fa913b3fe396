// Files that say where each contact of a probe is, and to which channel it is wired.
#pragma once

#include <filesystem>
#include <span>

#include "core/base/logger.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Replaces the positions and groups from any kind of probe file.
/// An electrode that no contact is wired to has no position and is not usable.
void apply_probe_file(const std::filesystem::path& path, std::span<Channel> channels, const Logger& logger);

}  // namespace dsp
