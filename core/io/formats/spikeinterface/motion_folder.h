// Drift as a folder that SpikeInterface's `Motion.load` reads and `Motion.save` writes.
//
// SpikeInterface's motion knows no shanks. So the motions of several shanks get a folder each, shank0, shank1
// and so on, and each says where its shank is.
#pragma once

#include <span>

#include "core/io/file/output_file.h"
#include "core/signal/channel_table.h"
#include "core/signal/motion.h"

namespace dsp {

struct ShankMotion {
  Motion motion;
  /// The mean position of the shank's sites.
  Position centre;
};

/// Throws unless `save_motions` could write here. Changes nothing on disk.
void check_motion_destination(const Destination& folder);

/// A still motion is saved as zeros. Until all is written, `load_motions` finds nothing.
void save_motions(const Destination& folder, std::span<const ShankMotion> motions);

/// At least one. It also takes the folder of SpikeInterface's `correct_motion`. `property` names the folder
/// in errors.
std::vector<ShankMotion> load_motions(std::string_view property, const std::filesystem::path& folder);

}  // namespace dsp
