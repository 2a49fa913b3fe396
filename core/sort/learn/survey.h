// One pass over the sample: it matches the known units, and collects their spikes and the peaks that are
// left.
#pragma once

#include "core/sort/learn/cluster.h"
#include "core/sort/learn/sample.h"
#include "core/sort/learn/tally.h"
#include "core/sort/match/peak_finder.h"
#include "core/sort/match/residual.h"

namespace dsp::sorting {

struct Survey {
  /// For each unit, some of its spikes without the spikes that overlap them, in order of time.
  std::vector<std::vector<Snippet>> spikes;
  std::vector<Record> records;
  /// For each shank, the peaks of the residual.
  std::vector<std::vector<Snippet>> peaks;
  /// The length of the sample.
  double seconds = 0;
};

class Surveyor {
 public:
  Surveyor(Stream& stream, const Scene& scene, const Sampler& sampler);

  /// Call it when the scene's noise has changed, and then `set_units`.
  void take_noise();
  /// The units are in the order of `lies_before`. Their records cover all surveys from here on.
  void set_units(std::vector<const Unit*> units);
  /// The sample has `batches` pieces of a second. The snippets are valid until the next call.
  Survey survey(std::size_t batches, bool finds_peaks);

 private:
  class Pass;

  Stream& stream_;
  const Scene& scene_;
  const Sampler& sampler_;
  std::vector<const Unit*> units_;
  std::optional<Tally> tally_;
  Matcher matcher_;
  Residual residual_;
  PeakFinder peak_finder_;
  /// The memory of the snippets. Pinning it is slow, so it is taken in large slabs, and used again.
  std::vector<Buffer<float>> slabs_;
};

}  // namespace dsp::sorting
