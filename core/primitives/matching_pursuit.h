// Explains a stretch of signal as a sum of templates, by matching pursuit: `kernels/sort/matching_pursuit.k`
// says how.
#pragma once

#include "core/design/learn/template_bank.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/event_collector.h"
#include "core/primitives/matrix_multiply.h"
#include "kernels/sort/matching_pursuit.k"

namespace dsp {

class MatchingPursuit {
 public:
  MatchingPursuit(Stream& stream, const std::vector<UnitTemplate>& units, std::size_t channels, double prior);

  /// The frames that a template spans, with those of no weight before it.
  [[nodiscard]] std::size_t span() const { return in_time_.span(); }
  /// For each unit, the least product with the signal that counts as a spike.
  void set_thresholds(const std::vector<double>& thresholds);
  /// An event has the frame at which its template starts, the unit's index as its channel, and its gain.
  std::vector<Event> find(const Block& window);

 private:
  Buffer<float> score(const Block& window);

  Stream& stream_;
  std::size_t frames_, rank_;
  std::vector<double> energies_;
  MatrixMultiply in_space_, over_ranks_;
  DirectFir in_time_;
  KernelHandle<kernels::MatchingPursuitArgs> kernel_;
  float prior_;
  Buffer<float> limits_, products_;
  Buffer<std::uint32_t> starts_, others_;
  Pool parts_, scores_, cells_;
  EventCollector collector_;
};

}  // namespace dsp
