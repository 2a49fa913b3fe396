// The list to which kernels append the events that they find, in any order. It compiles as CUDA, GLSL and
// host C++.
//
// The layout, in words: the number of records, one unused word, then the records. A record is a sort key, the
// bits of a float amplitude, and any extra words that the kernel defines.
#ifndef DSP_KERNELS_EVENT_LIST_H
#define DSP_KERNELS_EVENT_LIST_H
#include "kernels/runtime/portable.h"

DSP_SHARED
DSP_CONSTANT uint event_list_header = 2u, event_words = 2u;

/// Appends a record with room for `further` extra words, and returns the index of the first of them.
DSP_FUNCTION uint add_event(WordsOut list, uint key, float amplitude, uint further) {
  uint place = event_list_header + (event_words + further) * atomic_add(list, 0u, 1u);
  put(list, place, key);
  put(list, place + 1u, bits_of(amplitude));
  return place + event_words;
}
DSP_SHARED_END

#endif
