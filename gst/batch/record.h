// job.json, the record in a job's folder: whose folder it is, what was asked, and what came of it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dsp::batch {

/// What tells that a file has changed. For a folder, it is the sum and the latest of the files below it.
struct Stamp {
  std::int64_t bytes = 0, modified_us = 0;
  bool operator==(const Stamp&) const = default;
};
using Stamps = std::map<std::string, Stamp>;

/// Nothing if it does not exist.
std::optional<Stamp> stamp_of(const std::filesystem::path& path);

struct Record {
  /// A job that was killed stays `running`.
  enum class State { waiting, running, failed, done };

  /// Nothing if the folder has no record that can be read.
  static std::optional<Record> read(const std::filesystem::path& folder);
  /// Replaces the record at once, or throws.
  void write(const std::filesystem::path& folder) const;

  /// See `Target::identity`.
  std::string recording;
  State state = State::waiting;
  /// The pipeline, without what has no bearing on the results.
  std::string settings;
  /// By their paths, and by their names in the folder.
  Stamps inputs, outputs;
  std::vector<std::string> warnings;
  std::string error;
};

/// The job's folder in which the path lies, or nothing.
std::filesystem::path job_folder_around(const std::filesystem::path& path);

}  // namespace dsp::batch
