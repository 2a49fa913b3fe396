#include "core/base/os/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/base/os/signals.h"

namespace dsp::os {

ChildProcess::ChildProcess(const std::function<int()>& work) {
  std::array ends{-1, -1};
  const pid_t parent = getpid();
  std::fflush(nullptr);
  id_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (id_ < 0) {
    const int cause = errno;
    for (const int end : ends) ::close(end);
    throw std::system_error(cause, std::generic_category(), "no process can be started");
  }
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    release_ending_signals();
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) dup2(ends[1], descriptor);
    const int status = work();
    std::fflush(nullptr);
    _exit(status);
  }
  ::close(ends[1]);
  output_ = ends[0];
  fcntl(output_, F_SETFL, O_NONBLOCK);
}

ChildProcess::~ChildProcess() {
  kill();
  while (!has_ended() && waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  ::close(output_);
}

void ChildProcess::await_any(std::span<const ChildProcess* const> children,
                             std::chrono::milliseconds longest) {
  std::vector<pollfd> outputs;
  for (const ChildProcess* child : children) outputs.push_back({child->output_, POLLIN, 0});
  poll(outputs.data(), outputs.size(), static_cast<int>(longest.count()));
}

std::vector<std::string> ChildProcess::take_lines() {
  if (has_ended()) return {};
  // All that a child has printed is in the pipe by the time it is known to have ended.
  if (int status = 0; waitpid(id_, &status, WNOHANG) != 0) {
    id_ = 0;
    if (WIFSIGNALED(status)) {
      failure_ = strsignal(WTERMSIG(status));  // NOLINT(concurrency-mt-unsafe): there is one thread
    } else if (WEXITSTATUS(status) != 0) {
      failure_ = "exit status " + std::to_string(WEXITSTATUS(status));
    }
  }
  std::vector<std::string> lines;
  std::array<char, 4096> letters{};
  for (ssize_t count = 0; (count = ::read(output_, letters.data(), letters.size())) > 0;) {
    for (const char letter : std::span(letters).first(count)) {
      letter == '\n' ? lines.push_back(std::exchange(unfinished_line_, ""))
                     : unfinished_line_.push_back(letter);
    }
  }
  if (has_ended() && !unfinished_line_.empty()) lines.push_back(unfinished_line_);
  return lines;
}

void ChildProcess::kill() const {
  if (!has_ended()) ::kill(id_, SIGKILL);
}

}  // namespace dsp::os
