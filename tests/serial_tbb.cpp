// Gives oneTBB no worker threads under ThreadSanitizer, which cannot see how oneTBB synchronises them.
#include <oneapi/tbb/global_control.h>

namespace {

const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);

}  // namespace
