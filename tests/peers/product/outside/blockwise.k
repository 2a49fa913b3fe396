// Subtracts a block's first frame from all its frames. It has the name of the example's kernel, on purpose.
#include "gst/dsp/unstable/kernel.h"

DSP_ARGUMENTS
/// Grid: flat(count) if `is_flat`, else per_sample(frames, channels).
struct BlockwiseArgs {
  BytesIn x;
  FloatsOut y;
  uint count;
  uint channels;
  uint is_flat;
};
DSP_KERNEL(envelope, BlockwiseArgs, flat_group)

#ifdef DEVICE_CODE
FUNCTION float difference(BytesIn x, uint index, uint channels) {
  return float_of(get(x, index)) - float_of(get(x, index % channels));
}

MAIN(BlockwiseArgs) {
  for (uint n = 0u; n < (a.is_flat != 0u ? flat_run : 1u); ++n) {
    uint index = a.is_flat != 0u ? FLAT_INDEX(n) : GLOBAL_ID;
    if (index < a.count) put(a.y, index, difference(a.x, index, a.channels));
  }
}
#endif
