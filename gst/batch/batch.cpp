#include "gst/batch/batch.h"

#include <fmt/ranges.h>

#include <array>
#include <deque>
#include <map>
#include <set>

#include "core/base/os/signals.h"
#include "core/device/host_threads.h"
#include "gst/batch/folders.h"
#include "gst/batch/job.h"
#include "gst/batch/player.h"

namespace dsp::batch {
namespace {

using namespace std::chrono_literals;

constexpr std::array status_names{"done", "warned", "failed", "unfinished"};

const char* name_of(Outcome::Status status) { return status_names.at(static_cast<std::size_t>(status)); }

/// GStreamer starts threads, so even this is left to a child.
void check_in_child(const Line& line) {
  os::ChildProcess child([&] { return status_of_work([&] { check_line(line); }); });
  while (!child.has_ended()) {
    os::ChildProcess::await_any(std::array{&std::as_const(child)}, 200ms);
    for (const std::string& said : child.take_lines()) {
      if (said.starts_with(error_mark)) fail(ErrorCode::settings, "{}", said.substr(error_mark.size()));
    }
  }
}

std::deque<Job> make_jobs(const Command& command, const Recipe& recipe, const std::vector<Target>& targets) {
  // Two commands must not give one name to two recordings.
  std::optional<os::FileLock> naming;
  if (!command.is_dry_run && !targets.empty()) {
    std::error_code error;
    std::filesystem::create_directories(command.folder, error);
    if (error)
      fail(ErrorCode::write, "--out {} cannot be made: {}", command.folder.string(), error.message());
    naming.emplace(command.folder / ".lock").lock();
  }
  std::deque<Job> jobs;
  for (const std::string& name : folder_names(command.folder, targets)) {
    Job& job = jobs.emplace_back(command, recipe, targets[jobs.size()], name);
    if (naming) job.claim();
  }
  return jobs;
}

class Scheduler {
 public:
  Scheduler(std::deque<Job>& jobs, std::size_t at_once) : at_once_(at_once) {
    for (Job& job : jobs) {
      if (!job.is_settled() && !job.is_done_already()) waiting_.push_back(&job);
    }
    total_ = waiting_.size();
  }

  void run() {
    while (!running_.empty() || (!waiting_.empty() && !os::is_asked_to_end())) {
      for (auto job = waiting_.begin();
           job != waiting_.end() && running_.size() < at_once_ && !os::is_asked_to_end();)
        job = try_start(**job) ? waiting_.erase(job) : job + 1;
      std::vector<const os::ChildProcess*> children;
      for (const Job* job : running_) children.push_back(job->child());
      if (!running_.empty() || !waiting_.empty()) os::ChildProcess::await_any(children, 200ms);
      std::erase_if(running_, [&](Job* job) {
        job->follow();
        if (job->is_settled()) announce(*job);
        return job->child() == nullptr;
      });
    }
  }

 private:
  bool try_start(Job& job) {
    const auto sharing = static_cast<int>(std::min(at_once_, running_.size() + waiting_.size()));
    if (!job.try_start(sharing > 1 ? std::max(HostThreads::count_for(0) / sharing, 1) : 0)) {
      if (busy_.insert(&job).second) print(stderr, job.outcome().name + ": another command is at work on it");
      return false;
    }
    if (job.child()) {
      print(stderr, job.outcome().name + ": started");
      running_.push_back(&job);
    } else {
      announce(job);
    }
    return true;
  }

  void announce(const Job& job) {
    print(stderr, fmt::format("{}: {} ({} of {})", job.outcome().name, name_of(job.outcome().status),
                              ++settled_, total_));
  }

  std::size_t at_once_, total_ = 0, settled_ = 0;
  std::vector<Job*> waiting_, running_;
  std::set<const Job*> busy_;
};

void print_row(const Outcome& outcome) {
  constexpr std::size_t max_notes = 3;
  print(stdout, fmt::format("{:<12}{}{}", name_of(outcome.status), outcome.name,
                            outcome.is_skipped ? "  (earlier)" : ""));
  for (std::size_t index = 0; index < std::min(outcome.notes.size(), max_notes); ++index)
    print(stdout, fmt::format("{:14}{}", "", outcome.notes[index]));
  if (outcome.notes.size() > max_notes) print(stdout, fmt::format("{:14}more are in its log.txt", ""));
}

/// Of the files of one kind in one folder, it names the first.
void print_leftovers(const std::vector<Leftover>& files) {
  std::map<std::pair<std::filesystem::path, std::string>, std::vector<std::string>> kinds;
  for (const Leftover& file : files) kinds[{file.path.parent_path(), file.why}].push_back(file.path);
  for (const auto& [kind, paths] : kinds) {
    print(stderr, fmt::format("Passed over {}{}: {}", paths[0],
                              paths.size() > 1 ? fmt::format(" and {} more like it", paths.size() - 1) : "",
                              kind.second));
  }
}

/// The failures come last, where they are seen.
void print_table(const std::vector<Outcome>& outcomes) {
  using enum Outcome::Status;
  std::vector<std::string> totals;
  print(stdout, "");
  for (const auto status : {done, warned, failed, unfinished}) {
    for (const Outcome& outcome : outcomes) {
      if (outcome.status == status) print_row(outcome);
    }
    const auto count = std::ranges::count(outcomes, status, &Outcome::status);
    if (count > 0 || status != unfinished) totals.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  print(stdout, "");
  print(stdout, fmt::format("{}", fmt::join(totals, ", ")));
}

}  // namespace

bool run_batch(const Command& command, const Recipe& recipe) {
  check_in_child(recipe.line());
  const Findings findings = find_targets(command, recipe);
  if (const std::set others(findings.passed_over.begin(), findings.passed_over.end()); !others.empty())
    print(stderr, fmt::format("The recipe is not for these streams: {}", fmt::join(others, ", ")));
  print_leftovers(findings.leftovers);
  std::deque<Job> jobs = make_jobs(command, recipe, findings.targets);
  if (command.is_dry_run) {
    for (const Job& job : jobs) print(stdout, command_for(job.line()));
    for (const auto& [name, error] : findings.failures) print(stderr, fmt::format("{}: {}", name, error));
    return findings.failures.empty();
  }
  os::catch_ending_signals();
  Scheduler(jobs, command.jobs).run();

  std::vector<Outcome> outcomes;
  for (const Job& job : jobs) outcomes.push_back(job.outcome());
  for (const auto& [name, error] : findings.failures)
    outcomes.push_back({name, Outcome::Status::failed, {error}});
  print_table(outcomes);
  return std::ranges::all_of(outcomes,
                             [](const Outcome& outcome) { return outcome.status < Outcome::Status::failed; });
}

}  // namespace dsp::batch
