// Copies or fills a small buffer. Between two kernels, a GPU runs this faster than it can switch to its copy
// engine and back.
#ifndef DSP_KERNELS_SET_WORDS_K
#define DSP_KERNELS_SET_WORDS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_element(count).
struct SetWordsArgs {
  WordsIn x;
  WordsOut y;
  uint count;
  /// If 0, `x` is not read and every word of `y` becomes `filling`.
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
