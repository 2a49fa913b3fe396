// Computes the padding before a signal's start and after its end.
#pragma once

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "kernels/copy/pad.k"

namespace dsp {

enum class PadMode {
  zeros = kernels::pad_zeros,
  /// Repeats the edge frame.
  nearest = kernels::pad_nearest,
  /// Mirrors the signal at its edge, as scipy.ndimage does: c b a | a b c.
  reflect = kernels::pad_reflect,
  /// Mirrors the signal and inverts it about the edge frame, as scipy.signal.filtfilt does.
  odd = kernels::pad_odd,
};

class Padder {
 public:
  Padder(Stream& stream, PadMode rule)
      : stream_(stream), rule_(rule), kernel_(stream.device(), kernels::pad) {}

  /// The number of signal frames needed to compute `made` frames of padding. Pass fewer only if they are the
  /// whole signal.
  [[nodiscard]] std::size_t needed(std::size_t made) const {
    return rule_ == PadMode::odd ? made + 1 : rule_ == PadMode::reflect ? std::max<std::size_t>(made, 1) : 1;
  }
  /// Fills `made` with the padding that precedes `signal`.
  void before(const Block& signal, const Block& made) const {
    run(signal.first(known(signal, made)), made, true);
  }
  /// Fills `made` with the padding that follows `signal`.
  void after(const Block& signal, const Block& made) const {
    run(signal.last(known(signal, made)), made, false);
  }

 private:
  [[nodiscard]] std::size_t known(const Block& signal, const Block& made) const {
    return std::min(needed(made.frames()), signal.frames());
  }

  void run(const Block& edge, const Block& made, bool is_before) const {
    Launch launch(stream_);
    launch.run(kernel_,
               {.x = launch.in(edge.samples),
                .y = launch.out(made.samples),
                .known = word(edge.frames()),
                .frames = word(made.frames()),
                .channels = word(made.channels),
                .rule = word(rule_),
                .is_before = is_before},
               Grid::per_sample(made.frames(), made.channels));
  }

  Stream& stream_;
  PadMode rule_;
  KernelHandle<kernels::PadArgs> kernel_;
};

}  // namespace dsp
