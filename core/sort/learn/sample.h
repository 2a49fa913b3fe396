// The pieces of a recording from which the sorter learns.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "core/engine/consumer.h"
#include "core/sort/match/batches.h"
#include "core/sort/model/lost_samples.h"

namespace dsp::sorting {

/// A filtered signal that can be read again and again.
struct Sampler {
  /// Passes `count` pieces of `each_s`, spread over the recording, to the consumer. If they add up to
  /// `recorded_s` they are all of it.
  std::function<void(std::size_t count, double each_s, Consumer&)> play;
  Signal signal;
  double recorded_s = 0;
  /// If it is set, `for_each_batch` finds the lost samples from the faults that come with the pieces.
  std::optional<Ringing> ringing;
  /// Nothing may be learned from these.
  mutable LostSamples lost;
  /// The channels whose faults are ignored, because they last most of the time. Such a channel is either left
  /// out or has been interpolated, and its neighbours' units must still be learned.
  mutable std::optional<std::set<std::int32_t>> mostly_lost;

  /// `on_gap` is called after each stretch of consecutive frames.
  void for_each_block(Stream& stream, std::size_t count, double each_s,
                      const std::function<void(const Block&)>& visit, const std::function<void()>& on_gap,
                      const std::function<void(const Faults&)>& on_faults = {}) const;
  /// In `count` pieces of one batch each.
  void for_each_batch(Stream& stream, std::size_t count, const Batcher::Visit& visit) const;
};

/// A few seconds of the sorted sites, on the host.
struct Excerpts {
  Excerpts(const Sampler& sampler, const Sites& sites, Stream& stream);

  /// A column for each site. The pieces follow each other. Lost samples are NaN, and a site that has lost
  /// most of its samples is all 0.
  Eigen::MatrixXf samples;
  /// Where each piece ends.
  std::vector<Eigen::Index> ends;
  /// For each site, MAD / 0.6745 in a typical piece that is not flat, or 0 if all are.
  std::vector<float> deviations;
  /// The same for each piece. A piece that is mostly lost has the typical value.
  std::vector<std::vector<float>> piece_deviations;
};

}  // namespace dsp::sorting
