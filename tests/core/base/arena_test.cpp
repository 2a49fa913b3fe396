#include "core/base/arena.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

namespace dsp {
namespace {

/// The threads that ran a loop whose calls are slow enough for every idle worker to join in.
std::set<std::thread::id> threads_used_by(const Arena& arena) {
  std::vector<std::thread::id> threads(200);
  arena.for_each(threads.size(), [&](std::size_t index) {
    threads[index] = std::this_thread::get_id();
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  });
  return {threads.begin(), threads.end()};
}

TEST(Arena, OfOneThreadUsesOnlyTheCaller) {
  EXPECT_EQ(threads_used_by(Arena(1)), std::set{std::this_thread::get_id()});
}

TEST(Arena, UsesNoMoreThreadsThanItWasGiven) {
  for (const int count : {1, 2, 3}) {
    std::atomic<int> running = 0;
    std::atomic<bool> is_exceeded = false;
    Arena(count).for_each(200, [&](std::size_t /*index*/) {
      if (++running > count) is_exceeded = true;
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      --running;
    });
    EXPECT_FALSE(is_exceeded) << count;
  }
}

TEST(Arena, RethrowsWhatACallThrew) {
  const auto work = [](std::size_t index) {
    if (index == 7) throw std::range_error("seven");
  };
  EXPECT_THROW(Arena(2).for_each(10, work), std::range_error);
}

}  // namespace
}  // namespace dsp
