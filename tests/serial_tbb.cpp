// ThreadSanitizer cannot see how oneTBB hands work over, so under it oneTBB gets no workers.
#include <oneapi/tbb/global_control.h>

namespace {

const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);

}  // namespace
