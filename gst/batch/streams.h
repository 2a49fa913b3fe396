// Finds the streams of the inputs that a recipe is for.
#pragma once

#include "gst/batch/leftovers.h"
#include "gst/batch/recipe.h"

namespace dsp::batch {

/// What one job reads: a stream, or one shank of it.
struct Target {
  /// For dspfilesrc, and as narrow as can be, so that no other file changes what they mean. `select` is empty
  /// unless it is a shank.
  std::filesystem::path location;
  std::string stream_name, select;
  /// The same text in every command that has it, however that names it.
  std::string identity;
  /// The folder that holds the recording, and its own name and that of its stream, such as run_g0.imec0.ap.
  std::filesystem::path folder;
  std::string name;
  /// The name without that of the stream, such as run_g0.
  std::string stem;
  std::vector<std::filesystem::path> files;
  SampleFormat format = SampleFormat::s16;
};

struct Findings {
  std::vector<Target> targets;
  /// The streams that the recipe is not for.
  std::vector<std::string> passed_over;
  /// The files that may be recordings, and are no jobs.
  std::vector<Leftover> leftovers;
  /// What cannot be read, each with its error.
  std::vector<std::pair<std::string, std::string>> failures;
};

/// The `stem` of the stream that is read at that location.
std::string stem_at(const std::filesystem::path& location, const OpenOptions& options);

Findings find_targets(const Command& command, const Recipe& recipe);

}  // namespace dsp::batch
