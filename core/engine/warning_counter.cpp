#include "core/engine/warning_counter.h"

#include <fmt/format.h>

#include "core/device/transfers.h"

namespace dsp {

WarningCounter::WarningCounter(const OpContext& context, std::string what, bool is_shared)
    : stream_(context.stream),
      logger_(context.logger),
      origin_(context.origin),
      what_(std::move(what)),
      is_shared_(is_shared),
      counter_(zeros<std::uint32_t>(stream_, 1)),
      seen_(stream_.device(), 1, Space::host) {
  seen_.on_host(Access::write)[0] = 0;
}

void WarningCounter::collect() {
  // Unsigned subtraction stays right if the counter wraps, unless it grows by 2^32 between two reads.
  const std::uint32_t now = seen_.on_host(Access::read)[0];
  total_ += now - std::exchange(last_seen_, now);
}

void WarningCounter::warn() {
  logger_.warn_of_loss(fmt::format("{}{} samples {}", reported_ > 0 ? "in all, " : "", total_, what_),
                       is_shared_);
  reported_ = total_;
}

void WarningCounter::poll() {
  is_in_use_ = true;
  if (!stream_.device().is_ready(*seen_.memory(), Access::read)) return;
  collect();
  copy(stream_, counter_, seen_);
  if (stream_.device().is_ready(*seen_.memory(), Access::read)) collect();
  if (total_ > 0 && reported_ == 0 && (logger_.is_strict || !origin_->replay)) warn();
}

void WarningCounter::report() {
  if (!std::exchange(is_in_use_, false)) return;
  copy(stream_, counter_, seen_);
  collect();
  if (total_ > reported_) warn();
}

}  // namespace dsp
