// Keeps the peak candidates that are the largest in their neighbourhood, as SpikeInterface's
// `locally_exclusive` method does.
//
// A candidate's score is |x| / threshold. Its rivals are the other candidates on neighbouring channels within
// `halo` frames, including those that are themselves rejected. It is rejected if a rival has a higher score,
// or has the same score and is earlier.
#ifndef DSP_KERNELS_DETECT_K
#define DSP_KERNELS_DETECT_K
#include "kernels/detect/event_list.h"
#include "kernels/detect/frame_bits.h"

DSP_ARGUMENTS
/// Grid: per_sample(end, channels, 32).
struct DetectArgs {
  FloatsIn x;
  /// The candidate bitmap from candidates.k.
  WordsIn candidate_bits;
  /// One over each channel's threshold.
  FloatsIn scales;
  /// Where each channel's list starts in `neighbours`, and where the last one ends.
  WordsIn starts;
  WordsIn neighbours;
  /// A peak's key is `index_base` plus its index in `x`.
  WordsOut found;
  uint channels;
  /// The candidates in frames [first, end) are tested. The bitmap also covers `halo` frames to either side.
  uint first;
  uint end;
  uint halo;
  uint index_base;
};
DSP_KERNEL(detect, DetectArgs, 0)

#ifdef DEVICE_CODE
MAIN(DetectArgs) {
  uint channel = GLOBAL_ID % a.channels, word_start = GLOBAL_ID / a.channels * 32u;
  if (word_start >= a.end) return;

  for (uint own = get(a.candidate_bits, GLOBAL_ID) & frames_of_word(word_start, a.first, a.end); own != 0u;
       own &= own - 1u) {
    uint frame = word_start + lowest_bit(own), index = frame * a.channels + channel;
    float amplitude = get(a.x, index), score = abs(amplitude) * get(a.scales, channel);
    bool beaten = false;
    for (uint entry = get(a.starts, channel); entry < get(a.starts, channel + 1u) && !beaten; ++entry) {
      uint other = get(a.neighbours, entry);
      for (uint word = (frame - a.halo) / 32u; word <= (frame + a.halo) / 32u; ++word) {
        uint rivals = get(a.candidate_bits, word * a.channels + other) &
                      frames_of_word(word * 32u, frame - a.halo, frame + a.halo + 1u);
        for (; rivals != 0u; rivals &= rivals - 1u) {
          uint when = word * 32u + lowest_bit(rivals);
          float rival = abs(get(a.x, when * a.channels + other)) * get(a.scales, other);
          beaten = beaten || rival > score || (rival == score && when < frame);
        }
      }
    }
    if (!beaten) add_event(a.found, a.index_base + index, amplitude, 0u);
  }
}
#endif
#endif
