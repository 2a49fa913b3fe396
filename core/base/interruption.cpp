#include "core/base/interruption.h"

#include <utility>

namespace dsp {
namespace {

thread_local const std::function<void()>* innermost_check = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost_check, &check_)) {}

InterruptionScope::~InterruptionScope() { innermost_check = outer_; }

void check_interruption() {
  if (innermost_check) (*innermost_check)();
}

}  // namespace dsp
