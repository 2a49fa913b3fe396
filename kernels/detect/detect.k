// Keeps the peak candidates that are the largest in their neighbourhood, as SpikeInterface's
// `locally_exclusive` method does.
//
// A candidate's score is |x| / threshold. Its rivals are the other candidates on neighbouring channels within
// `halo` frames, including those that are themselves rejected. It is rejected if a rival has a higher score,
// or has the same score and is earlier. In a live stream it is also rejected if the noise has just risen.
#ifndef DSP_KERNELS_DETECT_K
#define DSP_KERNELS_DETECT_K
#include "kernels/detect/event_list.h"
#include "kernels/detect/frame_bits.h"
#include "kernels/detect/thresholds.h"

DSP_ARGUMENTS
/// Grid: per_sample(end, channels, 32).
struct DetectArgs {
  FloatsIn x;
  /// The candidate bitmap from candidates.k.
  WordsIn candidate_bits;
  /// See thresholds.h.
  FloatsIn factors;
  FloatsIn levels;
  /// Read only if `checks_runs`: the noise of each run of 32 frames, from run_sums.k, and the noise's
  /// constants.
  FloatsIn run_levels;
  FloatsIn constants;
  /// Where each channel's list starts in `neighbours`, and where the last one ends.
  WordsIn starts;
  WordsIn neighbours;
  /// A peak's key is `index_base` plus its index in `x`.
  WordsOut found;
  TimeRows pieces;
  /// The row of a frame is the latest run that is complete when the frame is judged.
  TimeRows runs;
  uint checks_runs;
  /// With `checks_runs`, `x` has `spike_frames + rough_frames` before each tested frame, and `ahead` after
  /// it.
  uint spike_frames;
  uint ahead;
  uint channels;
  /// The candidates in frames [first, end) are tested. The bitmap also covers `halo` frames to either side.
  uint first;
  uint end;
  uint halo;
  uint index_base;
};

DSP_CONSTANT uint recent_runs = 12u, rough_frames = 96u;

DSP_FUNCTION float level_at(DetectArgs of, uint frame, uint channel) {
  return get(of.levels, row_of(of.pieces, frame, noise_piece) * of.channels + channel);
}

DSP_FUNCTION float score_at(DetectArgs of, uint frame, uint channel) {
  float value = get(of.x, frame * of.channels + channel);
  return (value < 0.0f ? -value : value) / (get(of.factors, channel) * level_at(of, frame, channel));
}

/// Whether the steps from frame to frame around the peak are beyond chance, and so large that noise with such
/// steps would not make it an event. Steps show a rise within 2 ms, because a spike's slow tail adds little
/// to them. The rise may have begun at any time, so the frames after the spike are tested alone, and then
/// with more and more of those before it.
DSP_FUNCTION bool is_in_rough_noise(DetectArgs of, uint frame, uint channel, float score) {
  float level = level_at(of, frame, channel),
        learned = get(of.constants, noise_learned * of.channels + channel);
  if (level < learned && level * steady_step_ratio > learned) level = learned;
  float usual = get(of.constants, noise_step * of.channels + channel) * level;
  float variance = get(of.constants, noise_step_variance * of.channels + channel);
  float sum = 0.0f, clipped = 0.0f, count = 0.0f;
  uint first = frame + of.spike_frames, end = frame + of.ahead;
  for (uint back = 0u; back <= rough_frames && usual > 0.0f; back += 32u) {
    for (; first + 8u <= end; first += 8u) {
      UNROLL for (uint n = 0u; n < 8u; ++n) {
        uint index = (first + n) * of.channels + channel;
        float change = get(of.x, index + of.channels) - get(of.x, index);
        change = (change < 0.0f ? -change : change) / usual;
        sum += change;
        clipped += change < largest_step ? change : largest_step;
      }
      count += 8.0f;
    }
    // By 40%, and by four standard deviations.
    float excess = clipped - count;
    if (sum > score * count && excess > 0.4f * count && excess * excess > 16.0f * variance * count)
      return true;
    end = frame - of.spike_frames - back;
    first = end - 32u;
  }
  return false;
}

/// Whether the noise has risen so far that the peak would not pass a threshold which had followed it. A
/// spike makes a few runs loud, on a few channels. So the rise must show in 10 of the channel's last 12 runs,
/// or in the last run of 7 in 8 of a sample of the channels. A single run varies more than a quick estimate,
/// so it needs a larger ratio to count as loud.
DSP_FUNCTION bool is_drowned(DetectArgs of, uint frame, uint channel, float score) {
  uint last = row_of(of.runs, frame, 32u), loud = 0u;
  float chance = 1.1f + 1.6f * (get(of.constants, noise_quick_ratio * of.channels + channel) - 1.0f);
  float rise = score > 1.05f * chance ? score / 1.05f : chance, level = level_at(of, frame, channel);
  UNROLL for (uint back = 0u; back < recent_runs; ++back) {
    loud += get(of.run_levels, (last - back) * of.channels + channel) > rise * level ? 1u : 0u;
  }
  if (loud >= 10u || is_in_rough_noise(of, frame, channel, score)) return true;
  uint sampled = of.channels < 32u ? of.channels : 32u, counted = 0u;
  loud = 0u;
  for (uint place = 0u; place < sampled; ++place) {
    uint other = place * of.channels / sampled;
    level = level_at(of, frame, other);
    bool fires = get(of.factors, other) < 1e30f && level < 1e30f;
    counted += fires ? 1u : 0u;
    loud += fires && get(of.run_levels, last * of.channels + other) > rise * level ? 1u : 0u;
  }
  return counted >= 12u && 8u * loud >= 7u * counted;
}
DSP_KERNEL(detect, DetectArgs, 0)

#ifdef DEVICE_CODE
MAIN(DetectArgs) {
  uint channel = GLOBAL_ID % a.channels, word_start = GLOBAL_ID / a.channels * 32u;
  if (word_start >= a.end) return;

  for (uint own = get(a.candidate_bits, GLOBAL_ID) & frames_of_word(word_start, a.first, a.end); own != 0u;
       own &= own - 1u) {
    uint frame = word_start + lowest_bit(own), index = frame * a.channels + channel;
    float amplitude = get(a.x, index), score = score_at(a, frame, channel);
    bool beaten = false;
    for (uint entry = get(a.starts, channel); entry < get(a.starts, channel + 1u) && !beaten; ++entry) {
      uint other = get(a.neighbours, entry);
      for (uint word = (frame - a.halo) / 32u; word <= (frame + a.halo) / 32u; ++word) {
        uint rivals = get(a.candidate_bits, word * a.channels + other) &
                      frames_of_word(word * 32u, frame - a.halo, frame + a.halo + 1u);
        for (; rivals != 0u; rivals &= rivals - 1u) {
          uint when = word * 32u + lowest_bit(rivals);
          float rival = score_at(a, when, other);
          beaten = beaten || rival > score || (rival == score && when < frame);
        }
      }
    }
    if (!beaten && (a.checks_runs == 0u || !is_drowned(a, frame, channel, score)))
      add_event(a.found, a.index_base + index, amplitude, 0u);
  }
}
#endif
#endif
