// Makes up the frames before a signal's start and after its end.
#pragma once

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "kernels/extend.k"

namespace dsp {

class Edges {
 public:
  enum class Rule {
    nearest,  ///< Repeats the edge frame.
    odd,      ///< Mirrors the signal through its edge frame. It needs one frame more than it makes.
  };

  Edges(Stream& stream, Rule rule)
      : stream_(stream), rule_(rule), extend_(stream.device(), kernels::extend) {}

  /// Fills `made` with the frames just before `signal`.
  void before(const Block& signal, const Block& made) const { run(signal.first(needed(made)), made, true); }
  /// Fills `made` with the frames just after `signal`.
  void after(const Block& signal, const Block& made) const { run(signal.last(needed(made)), made, false); }

 private:
  [[nodiscard]] std::size_t needed(const Block& made) const {
    return rule_ == Rule::odd ? made.frames() + 1 : 1;
  }

  void run(const Block& edge, const Block& made, bool is_before) const {
    Launch launch(stream_);
    launch.run(extend_,
               {.x = launch.in(edge.samples),
                .y = launch.out(made.samples),
                .frames = static_cast<std::uint32_t>(made.frames()),
                .channels = static_cast<std::uint32_t>(made.channels),
                .is_odd = rule_ == Rule::odd,
                .is_before = is_before},
               Grid::per_sample(made.frames(), made.channels));
  }

  Stream& stream_;
  Rule rule_;
  Program<kernels::ExtendArgs> extend_;
};

}  // namespace dsp
