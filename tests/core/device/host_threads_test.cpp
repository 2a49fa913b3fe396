#include "core/device/host_threads.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <latch>
#include <optional>
#include <set>
#include <stdexcept>
#include <thread>

namespace dsp {
namespace {

using namespace std::chrono_literals;

/// How many of `count` items one call visits exactly once.
std::size_t visited_once(HostThreads& threads, std::size_t count) {
  std::vector<int> visits(count);
  threads.for_each_run(count, [&](std::size_t first, std::size_t end) {
    for (std::size_t item = first; item < end; ++item) ++visits[item];
  });
  return std::ranges::count(visits, 1);
}

/// Who does each run, when none may end before all have begun.
std::vector<std::thread::id> workers_of(HostThreads& threads) {
  std::vector<std::thread::id> workers(threads.count());
  std::latch begun(threads.count());
  threads.for_each_run(workers.size(), [&](std::size_t run, std::size_t /*end*/) {
    workers[run] = std::this_thread::get_id();
    begun.arrive_and_wait();
  });
  return workers;
}

TEST(HostThreads, RunsCoverEachItemOnce) {
  for (const int count : {1, 2, 5}) {
    HostThreads threads(count);
    for (const std::size_t items : {0, 1, 2, 4, 5, 1001}) EXPECT_EQ(visited_once(threads, items), items);
  }
}

TEST(HostThreads, ARunKeepsItsThreadAlsoAfterThatHasSlept) {
  HostThreads threads(4);
  const auto workers = workers_of(threads);
  EXPECT_EQ(workers[0], std::this_thread::get_id());
  EXPECT_EQ(std::set(workers.begin(), workers.end()).size(), 4U);
  for (auto pause = 0us; pause < 1500us; pause += 10us) {
    std::this_thread::sleep_for(pause);
    ASSERT_EQ(workers_of(threads), workers);
  }
}

TEST(HostThreads, HelpersDoNotShareTheCoreOfAPinnedCaller) {
  const auto own_cores = [] {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores);
  };
  if (own_cores() < 2) GTEST_SKIP() << "needs two cores";
  HostThreads threads(2);
  std::vector<int> cores(2);
  std::jthread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    std::latch begun(2);
    threads.for_each_run(2, [&](std::size_t run, std::size_t /*end*/) {
      begun.arrive_and_wait();
      cores[run] = own_cores();
    });
  }).join();
  EXPECT_EQ(cores, (std::vector{1, own_cores()}));
}

TEST(HostThreads, TheChildOfAForkWorksAndEnds) {
  std::optional<HostThreads> threads(3);
  workers_of(*threads);
  std::this_thread::sleep_for(5ms);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const std::size_t visited = visited_once(*threads, 7);
    threads.reset();
    _exit(static_cast<int>(visited));
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST(HostThreads, SeveralMayCallAlsoFromWithinARun) {
  HostThreads threads(3);
  std::atomic<std::size_t> visited = 0;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 200; ++round)
        threads.for_each_run(3, [&](std::size_t, std::size_t) { visited += visited_once(threads, 7); });
    });
  }
  callers.clear();
  EXPECT_EQ(visited, 4U * 200 * 3 * 7);
}

TEST(HostThreads, AFailureReachesTheCallerOnceAllRunsHaveEnded) {
  HostThreads threads(3);
  for (std::size_t failing = 0; failing < 3; ++failing) {
    std::latch begun(3);
    std::atomic<int> ended = 0;
    const auto work = [&](std::size_t run, std::size_t /*end*/) {
      begun.arrive_and_wait();
      if (run == failing) throw std::range_error("run");
      std::this_thread::sleep_for(2ms);
      ++ended;
    };
    EXPECT_THROW(threads.for_each_run(3, work), std::range_error);
    EXPECT_EQ(ended, 2);
  }
}

TEST(HostThreads, PiecesAreEachDoneOnce) {
  HostThreads threads(3);
  for (const std::size_t runs : {1, 2, 3, 7}) {
    for (const std::size_t pieces : {1, 8}) {
      std::vector<int> visits(runs * pieces);
      threads.for_each_piece(runs, pieces,
                             [&](std::size_t run, std::size_t piece) { ++visits.at(run * pieces + piece); });
      EXPECT_EQ(visits, std::vector(runs * pieces, 1));
    }
  }
}

TEST(HostThreads, OthersTakeThePiecesOfOneThatIsHeldUp) {
  HostThreads threads(2);
  std::latch others(7);
  std::atomic<int> done = 0;
  threads.for_each_piece(2, 4, [&](std::size_t run, std::size_t piece) {
    run == 0 && piece == 0 ? others.wait() : others.count_down();
    ++done;
  });
  EXPECT_EQ(done, 8);
}

}  // namespace
}  // namespace dsp
