// Finds the data files in a folder that belong to none of its streams, so that no recording is left out in
// silence.
#pragma once

#include "core/io/open_recording.h"

namespace dsp::batch {

struct Leftover {
  std::filesystem::path path;
  /// What it is, or why it cannot be read.
  std::string why;
  /// Whether its name shows a recording that has lost its header or its data.
  bool is_damaged = false;
};

/// `streams` are all that `find_streams` has found in the folder.
std::vector<Leftover> leftovers_in(const std::filesystem::path& folder,
                                   const std::vector<FoundStream>& streams);

}  // namespace dsp::batch
