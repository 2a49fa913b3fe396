// A thread pool for short jobs that follow each other closely, such as the launches of CPU kernels.
//
// A chain of stages submits about ten jobs a millisecond. A job is split into contiguous ranges, called runs.
// Run n always goes to thread n, whose cache holds the previous stage's output, and an idle thread spins for
// a while before it sleeps. oneTBB guarantees neither.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace dsp {

namespace os {
class Process;
}

class HostThreads {
 public:
  using Work = std::function<void(std::size_t first, std::size_t end)>;

  /// `count` includes the caller. Threads start on first use, with the CPU affinity and priority that the
  /// main thread has now. In the child of a `fork`, the caller does all the work.
  explicit HostThreads(int count);
  ~HostThreads();

  /// `wanted`, limited to the cores that this process may use. 0 means all of them.
  static int count_for(int wanted);
  [[nodiscard]] int count() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Splits [0, count) into one run for each thread, calls `work` on each, and rethrows any exception. It may
  /// be called from several threads, and from within `work`: the caller itself does each run whose thread is
  /// busy.
  void for_each_run(std::size_t count, const Work& work);

  /// Like `for_each_run`, for `runs` runs of `pieces` pieces each. A thread that has finished its own run
  /// steals pieces from the others.
  void for_each_piece(std::size_t runs, std::size_t pieces,
                      const std::function<void(std::size_t run, std::size_t piece)>& work);

 private:
  class Job;
  class Helper;

  std::unique_ptr<os::Process> process_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace dsp
