// Simulated noise whose power falls as 1 / frequency, and which neighbouring sites share in part.
//
// It is a sum over octaves. Each is white noise at half the rate of the one before, brought to the full rate
// by a quadratic spline. So any frame can be computed without those before it.
#pragma once

#include "core/base/random.h"
#include "core/io/simulate/spike_source.h"
#include "core/signal/channel_table.h"

namespace dsp {

class ColouredNoise {
 public:
  /// `level_uv` is its standard deviation.
  ColouredNoise(const Noise& random, const ChannelTable& table, double level_uv);

  void add(const CountRows& rows) const;

 private:
  /// A site shares its noise with the nearest of the channels just before it.
  struct Link {
    std::size_t nearest = 0;
    float shared = 0, own = 1;
  };

  /// Adds the octaves from this one down. The rows have twice the rate of `octave`.
  void add_octaves(int octave, const CountRows& rows) const;

  Noise random_;
  std::vector<Link> links_;
};

}  // namespace dsp
