#include "core/base/os/signals.h"

#include <atomic>
#include <csignal>
#include <tuple>

namespace dsp::os {
namespace {

std::atomic<int> ending_signal = 0;

void handle_ending_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, handler) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
  }
}

}  // namespace

void catch_ending_signals() {
  handle_ending_signals([](int number) {
    ending_signal = number;
    std::ignore = std::signal(number, SIG_DFL);
  });
}

void release_ending_signals() { handle_ending_signals(SIG_DFL); }

bool is_asked_to_end() { return ending_signal != 0; }

void end_as_asked() { std::ignore = std::raise(ending_signal); }

}  // namespace dsp::os
