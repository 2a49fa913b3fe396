// What has happened in one element since it started. The sinks downstream of it put that into their sidecars.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace dsp {

struct Metadata;
struct SortedUnits;

/// Any thread may use it.
class Journal {
 public:
  struct Warning {
    std::string element, words;
  };

  void clear();

  void add(Warning warning);
  /// Counts every call of `add`.
  [[nodiscard]] std::size_t warning_count() const { return count_; }
  /// Of very many, the first ones and the latest.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// Says whether the stream was made to end before its proper end.
  void set_cut_short(bool is_cut_short) { is_cut_short_ = is_cut_short; }
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

  /// Only a source and dspdepay have one.
  void set_metadata(std::shared_ptr<const Metadata> metadata);
  [[nodiscard]] std::shared_ptr<const Metadata> metadata() const;

  /// Only a sorter has them, from before its first event.
  void set_sorted_units(std::shared_ptr<const SortedUnits> units);
  [[nodiscard]] std::shared_ptr<const SortedUnits> sorted_units() const;

 private:
  mutable std::mutex lock_;
  std::vector<Warning> warnings_;
  std::shared_ptr<const Metadata> metadata_;
  std::shared_ptr<const SortedUnits> sorted_units_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<bool> is_cut_short_ = false;
};

}  // namespace dsp
