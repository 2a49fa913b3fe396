// Convolves the windows of a history with filters of one length.
//
// Short filters run directly. Long ones go by overlap-save, which waits for whole segments; so a live stream
// stays direct for as long as that is affordable.
#pragma once

#include <optional>

#include "core/engine/history.h"
#include "core/engine/op.h"
#include "core/primitives/batched_fft.h"
#include "core/primitives/direct_fir.h"

namespace dsp {

class Convolver {
 public:
  /// Throws if the taps pass the limit. `set` must follow before `run`.
  Convolver(const OpContext& context, std::size_t taps);

  /// What the history needs, for a causal or a centred filter.
  [[nodiscard]] Halo halo(bool is_centred, PadMode edge) const;
  /// One filter for all channels, or one for each.
  void set(const std::vector<std::vector<double>>& filters);
  void run(const Block& window, const Block& result);

 private:
  std::size_t taps_, batch_ = 1;
  /// One of these two exists.
  std::optional<DirectFir> direct_;
  std::optional<BatchedFft> transform_;
};

}  // namespace dsp
