// Holds a chain's look-ahead, the time by which its output trails its input, to what the user allows.
#pragma once

#include <optional>

#include "core/base/logger.h"

namespace dsp {

/// Each stage has one.
class DelayBudget {
 public:
  /// Throws if the stage takes its chain past `limit_s`. Without a limit, it warns once if the stage takes a
  /// live chain past one second.
  void check(double others_s, double own_s, std::optional<double> limit_s, bool is_live,
             const Logger& logger);

 private:
  bool has_warned_ = false;
};

}  // namespace dsp
