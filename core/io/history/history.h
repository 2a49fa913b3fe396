// The history of a file: the run that made it, the runs that made that run's inputs, and so on back to the
// raw files. A sidecar holds all of it, so it outlives the files in between.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/base/logger.h"
#include "core/io/file/json.h"

namespace dsp {

/// A file or folder that a step has read.
struct StepInput {
  /// Absolute.
  std::string path;
  std::int64_t bytes = 0;
  /// How many later inputs this entry stands for too. `bytes` includes theirs.
  std::int64_t more = 0;
  /// The `id` of the step that made it. Empty if that is unknown, as for a raw file.
  std::string made_by;
  /// Why its history is missing or in doubt, or empty.
  std::string note;
};

/// One run of a pipeline or a program.
struct Step {
  /// The same in every history that has this step.
  std::string id;
  /// In UTC, as "2026-03-14T09:26:53Z". A sidecar without a history tells neither this nor the inputs.
  std::string date;
  std::string version, command;
  std::vector<StepInput> inputs;
};

/// Each step is listed once, before those that made its inputs. So the file's own is the first.
using HistorySteps = std::vector<Step>;

/// Gives `step` its id and these inputs, and adds their histories. Paths that do not exist are passed over.
/// Warns of an input whose history cannot be read.
HistorySteps history_after(Step step, const std::vector<std::filesystem::path>& inputs, const Logger& logger);

/// The output that `path` is or belongs to: the folder, for an array of a Zarr group or of a sorting.
std::filesystem::path whole_output(const std::filesystem::path& path);

struct StoredHistory {
  /// Empty for a file without a sidecar.
  HistorySteps steps;
  /// As in `StepInput`.
  std::string note;
};

/// That of a file or a folder, or of the sidecar that `path` names. Damage gives a note, and no error.
StoredHistory read_history(const std::filesystem::path& path);

JsonValue history_as_json(const HistorySteps& history);

/// At most `count` entries, the last of which stands for all the rest. Those with a history come first.
std::vector<StepInput> shortened(std::vector<StepInput> inputs, std::size_t count);

}  // namespace dsp
