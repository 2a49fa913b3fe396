// The identity of this process, and the scheduling of its main thread.
#pragma once

#include <memory>
#include <string>
#include <thread>

namespace dsp::os {

/// The operating system, its release and the kind of processor: "Linux 6.1.0 x86_64".
std::string system_name();

/// Whether the calling thread is the one that runs `main`.
bool is_main_thread();

/// A snapshot of the process, taken at construction.
class Process {
 public:
  Process();
  ~Process();

  /// False in the child of a later `fork`, which inherits none of the threads.
  [[nodiscard]] bool is_current() const;

  /// Gives `thread` the CPU affinity and the priority that the main thread had. A setting that the system
  /// refuses stays as the thread inherited it.
  void schedule_like_main_thread(std::jthread& thread) const;
  /// The same, but the thread does not take the core from another when it wakes.
  void schedule_in_background(std::jthread& thread) const;

 private:
  struct Snapshot;
  std::unique_ptr<Snapshot> snapshot_;
};

}  // namespace dsp::os
