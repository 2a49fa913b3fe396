// Keeps the short pulses and codes of digital channels when the rate is lowered.
//
// Picking the latest word for each output frame misses any word that lies between two of them. So the words
// queue up, and each output frame shows the next one. Where they last at least one output frame, that equals
// picking. Changes are rare, so this runs on the host.
#pragma once

#include <deque>
#include <optional>

#include "core/engine/op.h"
#include "core/primitives/column_copier.h"
#include "core/primitives/matrix_multiply.h"

namespace dsp {

class TriggerKeeper {
 public:
  /// The input must have a digital channel.
  TriggerKeeper(const OpContext& context, Ratio ratio);

  /// Notes the changes in the next block of input.
  void take(const Block& block);
  /// Corrects the next block of output, whose digital channels were picked from input that `take` has seen.
  void mend(const Block& result);
  /// Warns of pulses for which the segment had no output frame left, and resets.
  void end_segment();
  void reset();

 private:
  struct Track {
    /// Takes in the changes up to that input frame, and returns the value of the next output frame.
    float advance(std::int64_t frame);
    /// Takes the bit that changes most often out of the queue, and adds it to `busy`.
    void drop_busiest_bit();

    /// The latest sample that `take` saw, and the latest that `advance` took in.
    std::optional<float> seen;
    float picked = 0;
    /// The changes that are not yet due, each with its input frame.
    std::deque<std::pair<std::int64_t, float>> coming;
    /// The words that are due, after the one that the last output frame showed. No word has all 32 bits.
    std::deque<std::uint32_t> queue{~0U};
    /// The bits that change too often for the output's rate, and are picked. And those that changed lately.
    std::uint32_t busy = 0, stirred = 0;
  };

  void warn_once(std::size_t track, std::string_view what);

  OpContext context_;
  Ratio ratio_;
  std::vector<std::size_t> channels_;
  std::vector<Track> tracks_;
  std::vector<bool> has_warned_;
  MatrixMultiply selector_;
  DigitalBypass bypass_;
  Pool scratch_;
};

}  // namespace dsp
