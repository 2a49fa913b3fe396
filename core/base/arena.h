// Parallel loops for host mathematics, such as filter design and learning. They run in oneTBB, on a limited
// number of threads.
#pragma once

#include <cstddef>
#include <functional>

namespace dsp {

class Arena {
 public:
  /// `threads` includes the caller, so with 1 no other thread is used.
  explicit Arena(int threads) : threads_(threads) {}

  /// Calls `work` for each index below `count`, in any order. If a call throws, the exception is rethrown
  /// here.
  void for_each(std::size_t count, const std::function<void(std::size_t index)>& work) const;

 private:
  int threads_;
};

}  // namespace dsp
