// Parallel loops for designing and learning on the host. They run in oneTBB, within a limit on threads.
#pragma once

#include <cstddef>
#include <functional>

namespace dsp {

class Arena {
 public:
  /// `threads` includes the caller, so with 1 no other thread is used.
  explicit Arena(int threads) : threads_(threads) {}

  /// Calls `work` for each index below `count`, in any order, and then throws what a call threw.
  void for_each(std::size_t count, const std::function<void(std::size_t index)>& work) const;

 private:
  int threads_;
};

}  // namespace dsp
