// Counts the samples that a kernel had to change, such as clipped ones, and warns of them without making the
// host wait for the device.
#pragma once

#include <cstdint>
#include <string>

#include "core/engine/op.h"

namespace dsp {

class WarningCounter {
 public:
  /// A warning reads "12 samples " followed by `what`. `is_shared` is as in `Logger::warn_of_loss`.
  WarningCounter(const OpContext& context, std::string what, bool is_shared = false);

  /// Kernels add to this.
  [[nodiscard]] const Buffer<std::uint32_t>& counter() const { return counter_; }
  /// Call after each launch. It warns of the first samples at once, unless the stream is a file's and so
  /// is sure to end, or in any case if the loss is an error.
  void poll();
  /// Call at the end of the stream. It waits for the total, and warns unless that has been told.
  void report();

 private:
  void collect();
  void warn();

  Stream& stream_;
  Logger logger_;
  std::shared_ptr<const Origin> origin_;
  std::string what_;
  bool is_shared_;
  Buffer<std::uint32_t> counter_, seen_;
  bool is_in_use_ = false;
  std::uint32_t last_seen_ = 0;
  std::uint64_t total_ = 0, reported_ = 0;
};

}  // namespace dsp
