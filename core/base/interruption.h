// Lets a program stop long work, such as learning, that it has started on one of its own threads.
#pragma once

#include <functional>

namespace dsp {

/// While it exists, `check_interruption` on this thread calls `check`, which throws to stop the work. It must
/// not throw an `Error`, since some callers take that for a damaged file and go on.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<void()> check);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// Long loops call it between their steps.
void check_interruption();

}  // namespace dsp
