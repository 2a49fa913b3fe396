// One recipe on one recording, in a folder and a process of its own.
#pragma once

#include <fstream>

#include "core/base/os/child_process.h"
#include "core/base/os/file_lock.h"
#include "gst/batch/record.h"
#include "gst/batch/streams.h"

namespace dsp::batch {

struct Outcome {
  /// `unfinished` is for a job that was interrupted, or never started.
  enum class Status { done, warned, failed, unfinished };

  std::string name;
  Status status = Status::unfinished;
  /// The error, or the warnings.
  std::vector<std::string> notes;
  /// Whether an earlier command did the work.
  bool is_skipped = false;
};

/// Runs `work`, for a child process. It prints an error as `Job` reads it, and returns the exit status.
int status_of_work(const std::function<void()>& work);
inline constexpr std::string_view error_mark = "error: ";

class Job {
 public:
  Job(const Command& command, const Recipe& recipe, Target target, const std::string& name);

  [[nodiscard]] const Line& line() const { return line_; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] bool is_settled() const { return outcome_.status != Outcome::Status::unfinished; }
  /// Null unless it is running.
  [[nodiscard]] const os::ChildProcess* child() const { return child_ ? &*child_ : nullptr; }

  /// Settles the job if its results are there. It takes no lock, and writes nothing.
  bool is_done_already();
  /// Makes its folder, and marks that as its own.
  void claim();
  /// Returns false if another command is at work in the folder. With 0 `threads`, it may use all cores.
  bool try_start(int threads);
  /// Takes in what the child has printed, and settles the job once that has ended. It does not wait.
  void follow();

 private:
  /// Fails the job if `step` throws.
  void guarded(const std::function<void()>& step);
  void settle(Outcome::Status status, std::vector<std::string> notes);
  [[nodiscard]] Stamps folder_content() const;
  /// Settles the job if its results are there, and throws if they cannot be made without replacing something.
  void review();
  /// Whether the earlier results, which are complete, stand.
  bool keeps_results();
  void launch(int threads);
  void work(const Line& line) const;
  void conclude();

  Target target_;
  std::filesystem::path folder_;
  bool overwrite_;
  Line line_;
  /// The names in the folder to which the line writes.
  std::vector<std::string> outputs_;
  Outcome outcome_;

  /// The record and the files that the folder had before, and the record of this attempt.
  Record earlier_, record_;
  Stamps found_;
  std::ofstream log_;
  std::optional<os::FileLock> lock_;
  std::optional<os::ChildProcess> child_;
};

}  // namespace dsp::batch
