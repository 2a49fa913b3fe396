// Threads that share short pieces of work, one straight after another.
//
// A chain of stages asks for some ten of those in a millisecond. So run n always goes to thread n, whose
// cache holds what the stage before left, and a thread keeps looking for a while before it sleeps. oneTBB
// promises neither.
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

  /// `count` includes the caller. Threads start when they are first needed, with the cores and the priority
  /// that the main thread has now. After a `fork`, the child's caller does all the work.
  explicit HostThreads(int count);
  ~HostThreads();

  /// No more than there are cores for this process; 0 wants them all.
  static int count_for(int wanted);
  [[nodiscard]] int count() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Covers 0..count with a contiguous run for each thread, and then throws what a run threw. Any number of
  /// threads may call it, also from within a run: the caller does each run whose thread is not free.
  void for_each_run(std::size_t count, const Work& work);

  /// The same for `runs` runs of as many pieces each. A thread that has finished its own takes what is left
  /// of others.
  void for_each_piece(std::size_t runs, std::size_t pieces,
                      const std::function<void(std::size_t run, std::size_t piece)>& work);

 private:
  class Job;
  class Helper;

  std::unique_ptr<os::Process> process_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

}  // namespace dsp
