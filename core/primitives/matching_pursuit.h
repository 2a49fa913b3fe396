// Template matching: explains a window of signal as a sum of scaled spike templates, by matching pursuit.
//
// The correlations with the low-rank templates take three steps: project the channels onto each spatial
// component, filter with its temporal component, and sum each unit's components. The pursuit itself is in
// kernels/sort/matching_pursuit.k.
#pragma once

#include "core/design/learn/template_bank.h"
#include "core/engine/event_collector.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/matrix_multiply.h"
#include "kernels/sort/matching_pursuit.k"

namespace dsp {

class MatchingPursuit {
 public:
  MatchingPursuit(Stream& stream, const std::vector<UnitTemplate>& units, std::size_t channels, double prior);

  /// The length of a template in frames, including the zeros that `DirectFir` pads before it.
  [[nodiscard]] std::size_t span() const { return in_time_.span(); }
  /// For each unit, the minimum correlation (dot product of template and signal) that counts as a spike.
  void set_thresholds(const std::vector<double>& thresholds);
  /// Returns the spikes. An event's frame is where its template starts, its channel is the unit's index, and
  /// its amplitude is the gain.
  std::vector<Event> find(const Block& window);

 private:
  Buffer<float> correlate(const Block& window);

  Stream& stream_;
  std::size_t frames_, rank_;
  std::vector<double> energies_;
  MatrixMultiply in_space_, over_ranks_;
  DirectFir in_time_;
  KernelHandle<kernels::MatchingPursuitArgs> kernel_;
  float prior_;
  Buffer<float> limits_, products_;
  Buffer<std::uint32_t> starts_, others_;
  Pool parts_, correlations_, cells_;
  EventCollector collector_;
};

}  // namespace dsp
