#include "core/engine/option_store.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace dsp {

void OptionStore::describe(std::span<const Option> options) {
  options_ = options;
  wanted_.resize(options.size());
}

std::size_t OptionStore::index_of(std::string_view name) const {
  std::string hyphenated(name), known;
  std::ranges::replace(hyphenated, '_', '-');
  for (std::size_t index = 0; index < options_.size(); ++index) {
    if (hyphenated == options_[index].name) return index;
    known += fmt::format("{}{}", index == 0 ? "" : ", ", options_[index].name);
  }
  fail(ErrorCode::settings, "there is no option {}; the options are: {}", name,
       known.empty() ? "none" : known);
}

std::optional<OptionValue> OptionStore::get(std::size_t index) const {
  const std::scoped_lock lock(lock_);
  return running_ ? (*running_)[index] : wanted_[index];
}

void OptionStore::set(std::size_t index, const std::optional<OptionValue>& value) {
  const Option& option = options_[index];
  const std::scoped_lock lock(lock_);
  if (running_ && value) option.check(*value);
  wanted_[index] = value;
  if (!running_) return;
  if (option.when != When::playing) {
    fail(ErrorCode::settings, "{} cannot change while the element runs; it takes effect after the {} state",
         option.name, option.when == When::null ? "NULL" : "READY");
  }
  (*running_)[index] = value;
  if (std::ranges::count(changed_, index) == 0) changed_.push_back(index);
  has_changed_ = true;
}

std::vector<std::size_t> OptionStore::take_changes() {
  if (!has_changed_) return {};
  const std::scoped_lock lock(lock_);
  has_changed_ = false;
  return std::exchange(changed_, {});
}

void OptionStore::revert(std::size_t index, const std::optional<OptionValue>& earlier) {
  const std::scoped_lock lock(lock_);
  if (running_ && std::ranges::count(changed_, index) == 0) wanted_[index] = (*running_)[index] = earlier;
}

void OptionStore::start() {
  const std::scoped_lock lock(lock_);
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    if (wanted_[index]) options_[index].check(*wanted_[index]);
  }
  running_ = wanted_;
  changed_.clear();
  has_changed_ = false;
}

void OptionStore::start(const OptionValues& values) {
  for (std::size_t index = 0; index < values.size(); ++index) set(index, values[index]);
  start();
}

void OptionStore::stop() {
  const std::scoped_lock lock(lock_);
  running_.reset();
}

OptionValues OptionStore::current() const {
  const std::scoped_lock lock(lock_);
  return running_.value_or(wanted_);
}

}  // namespace dsp
