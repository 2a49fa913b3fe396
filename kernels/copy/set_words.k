// A short copy or fill. Between kernels, a GPU does that sooner than it turns to its copy engine and back.
#ifndef DSP_KERNELS_SET_WORDS_K
#define DSP_KERNELS_SET_WORDS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_element(count).
struct SetWordsArgs {
  WordsIn x;
  WordsOut y;
  uint count;
  /// If not, `x` is not read and every word becomes `filling`.
  uint copies;
  uint filling;
};
DSP_KERNEL(set_words, SetWordsArgs, 0)

#ifdef DEVICE_CODE
MAIN(SetWordsArgs) {
  if (GLOBAL_ID < a.count) put(a.y, GLOBAL_ID, a.copies != 0u ? get(a.x, GLOBAL_ID) : a.filling);
}
#endif
#endif
