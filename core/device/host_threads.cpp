#include "core/device/host_threads.h"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <tuple>

#include "core/base/os/process.h"

namespace dsp {
namespace {

using namespace std::chrono_literals;

/// How long a thread spins before it sleeps: longer than the time between two launches of a chain, and
/// shorter than the pause between live blocks.
constexpr auto patience = 400us;

/// Polls `condition` for up to `patience`, yielding the core in between. Returns whether it became true.
template <class Condition>
bool comes_true(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

class HostThreads::Job {
 public:
  Job(std::size_t count, std::size_t runs, const Work& work) : count_(count), runs_(runs), work_(work) {}

  void run(std::size_t index) noexcept {
    try {
      work_(count_ * index / runs_, count_ * (index + 1) / runs_);
    } catch (...) {
      if (!has_failed_.test_and_set()) failure_ = std::current_exception();
    }
    ++finished_;
  }

  /// Polls for the end of the job. A helper cannot signal it, because the caller may destroy the job as soon
  /// as the last run is counted.
  void await() const {
    const auto is_done = [this] { return finished_ == runs_; };
    if (!comes_true(is_done)) {
      while (!is_done()) std::this_thread::sleep_for(20us);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::size_t count_, runs_;
  const Work& work_;
  std::atomic<std::size_t> finished_ = 0;
  std::atomic_flag has_failed_;
  std::exception_ptr failure_;
};

class alignas(128) HostThreads::Helper {
 public:
  Helper(const os::Process& process, std::size_t index) : process_(process), index_(index) {}

  /// Hands the job to this helper. Returns false if another job is already waiting here.
  bool offer(Job& job) {
    Job* none = nullptr;
    if (!offered_.compare_exchange_strong(none, &job)) return false;
    if (is_asleep_) wake();
    return true;
  }

  /// Takes the job back. Returns false if the helper has already started it.
  bool withdraw(Job& job) {
    Job* own = &job;
    return offered_ == own && offered_.compare_exchange_strong(own, nullptr);
  }

 private:
  /// Starts or wakes the thread. If it cannot be started, callers withdraw their jobs and run them
  /// themselves.
  void wake() noexcept {
    if (!process_.is_current()) return;
    const std::scoped_lock lock(lock_);
    if (!thread_.joinable()) {
      try {
        thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
      } catch (const std::exception&) {
        return;
      }
      // A new thread inherits the affinity and priority of its creator, which may be a pinned real-time
      // thread of the application. Helpers serve all callers, so they get those of the main thread.
      process_.schedule_like_main_thread(thread_);
    }
    is_asleep_ = false;
    woken_.notify_one();
  }

  void serve(const std::stop_token& stop) {
    const auto has_offer = [this] { return offered_ != nullptr; };
    while (!stop.stop_requested()) {
      if (!comes_true([&] { return has_offer() || stop.stop_requested(); })) {
        std::unique_lock lock(lock_);
        is_asleep_ = true;
        // Wakes even if the job has been withdrawn meanwhile, because more jobs are likely to follow.
        if (!has_offer()) woken_.wait(lock, stop, [this] { return !is_asleep_; });
        is_asleep_ = false;
      }
      if (Job* const job = offered_.exchange(nullptr)) job->run(index_);
    }
  }

  const os::Process& process_;
  std::size_t index_;
  std::atomic<Job*> offered_ = nullptr;
  std::atomic<bool> is_asleep_ = true;
  std::mutex lock_;
  std::condition_variable_any woken_;
  /// Declared last, so that the thread is joined before the members that it uses are destroyed.
  std::jthread thread_;
};

HostThreads::HostThreads(int count) : process_(std::make_unique<os::Process>()) {
  for (int index = 1; index < count; ++index) helpers_.push_back(std::make_unique<Helper>(*process_, index));
}

HostThreads::~HostThreads() {
  if (process_->is_current()) return;
  // In the child of a fork the threads do not exist, and joining them would hang. So the helpers are leaked.
  for (auto& helper : helpers_) std::ignore = helper.release();
}

int HostThreads::count_for(int wanted) {
  const int cores = tbb::info::default_concurrency();
  return wanted > 0 ? std::min(wanted, cores) : cores;
}

void HostThreads::for_each_run(std::size_t count, const Work& work) {
  const std::size_t runs = std::min(count, helpers_.size() + 1);
  if (runs == 0) return;
  if (runs == 1) return work(0, count);

  Job job(count, runs, work);
  std::vector<bool> is_offered(runs);
  for (std::size_t run = 1; run < runs; ++run) is_offered[run] = helpers_[run - 1]->offer(job);
  job.run(0);
  // Takes back the runs that no helper has started, beginning with the helper that was woken last.
  for (std::size_t run = runs - 1; run > 0; --run) {
    if (!is_offered[run] || helpers_[run - 1]->withdraw(job)) job.run(run);
  }
  job.await();
}

void HostThreads::for_each_piece(std::size_t runs, std::size_t pieces,
                                 const std::function<void(std::size_t, std::size_t)>& work) {
  struct alignas(128) Cursor {
    std::atomic<std::size_t> next = 0;
  };
  if (runs == 1 && pieces == 1) return work(0, 0);
  std::vector<Cursor> cursors(runs);
  for_each_run(runs, [&](std::size_t first, std::size_t end) {
    // With one piece a run nothing is stolen: a whole run is best left to the thread that has its data in
    // cache.
    for (std::size_t run = first; run < (pieces > 1 ? first + runs : end); ++run) {
      std::atomic<std::size_t>& next = cursors[run % runs].next;
      while (next < pieces) {
        if (const std::size_t piece = next++; piece < pieces) work(run % runs, piece);
      }
    }
  });
}

}  // namespace dsp
