// Masks for bitmaps in which each word has one bit for each of 32 frames. It compiles as CUDA, GLSL and host
// C++.
#ifndef DSP_KERNELS_FRAME_BITS_H
#define DSP_KERNELS_FRAME_BITS_H
#include "kernels/runtime/portable.h"

DSP_SHARED
DSP_FUNCTION uint frames_before(uint word_start, uint end) {
  return end <= word_start ? 0u : end - word_start >= 32u ? ~0u : (1u << (end - word_start)) - 1u;
}

/// The mask of the frames [first, end), in the word that starts at frame `word_start`.
DSP_FUNCTION uint frames_of_word(uint word_start, uint first, uint end) {
  return frames_before(word_start, end) & ~frames_before(word_start, first);
}
DSP_SHARED_END

#endif
