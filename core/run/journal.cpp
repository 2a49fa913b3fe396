#include "core/run/journal.h"

#include <fmt/format.h>

namespace dsp {

void Journal::clear() {
  const std::scoped_lock lock(lock_);
  warnings_.clear();
  metadata_.reset();
  sorted_units_.reset();
  count_ = 0;
  is_cut_short_ = false;
}

void Journal::add(Warning warning) {
  constexpr std::size_t max_warnings = 1000;
  const std::scoped_lock lock(lock_);
  if (++count_ > max_warnings + 1) {
    warning.words =
        fmt::format("{} more warnings, the last of them: {}", count_ - max_warnings, warning.words);
    warnings_.pop_back();
  }
  warnings_.push_back(std::move(warning));
}

std::vector<Journal::Warning> Journal::warnings() const {
  const std::scoped_lock lock(lock_);
  return warnings_;
}

void Journal::set_metadata(std::shared_ptr<const Metadata> metadata) {
  const std::scoped_lock lock(lock_);
  metadata_ = std::move(metadata);
}

std::shared_ptr<const Metadata> Journal::metadata() const {
  const std::scoped_lock lock(lock_);
  return metadata_;
}

void Journal::set_sorted_units(std::shared_ptr<const SortedUnits> units) {
  const std::scoped_lock lock(lock_);
  sorted_units_ = std::move(units);
}

std::shared_ptr<const SortedUnits> Journal::sorted_units() const {
  const std::scoped_lock lock(lock_);
  return sorted_units_;
}

}  // namespace dsp
