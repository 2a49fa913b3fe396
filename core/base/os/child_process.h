// Runs a function in a copy of this process, so that a crash in it ends nothing else.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace dsp::os {

/// The child dies with this object, and with this process.
class ChildProcess {
 public:
  /// This process must have only one thread. `work` returns the exit status, and must not throw.
  explicit ChildProcess(const std::function<int()>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Waits until one of them has printed something or has ended, or a signal comes, or the time is up.
  static void await_any(std::span<const ChildProcess* const> children, std::chrono::milliseconds longest);

  /// The new lines of its standard output and standard error. It does not wait.
  std::vector<std::string> take_lines();
  /// Whether `take_lines` has given all that there will be.
  [[nodiscard]] bool has_ended() const { return id_ == 0; }
  /// Once it has ended: how, such as "Segmentation fault" or "exit status 1". Empty for success.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  void kill() const;

 private:
  int id_ = 0, output_ = -1;
  std::string unfinished_line_, failure_;
};

}  // namespace dsp::os
