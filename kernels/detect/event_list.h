// The list to which kernels add what they find, in any order. It compiles as CUDA, GLSL and host C++.
//
// It has the count of records, a spare word, and the records. Each is a key by which it sorts, the bits of an
// amplitude, and any further words.
#ifndef DSP_KERNELS_EVENT_LIST_H
#define DSP_KERNELS_EVENT_LIST_H
#include "kernels/runtime/portable.h"

DSP_SHARED
DSP_CONSTANT uint event_list_header = 2u, event_words = 2u;

/// Returns the place of the record's further words.
DSP_FUNCTION uint add_event(WordsOut list, uint key, float amplitude, uint further) {
  uint place = event_list_header + (event_words + further) * atomic_add(list, 0u, 1u);
  put(list, place, key);
  put(list, place + 1u, bits_of(amplitude));
  return place + event_words;
}
DSP_SHARED_END

#endif
