#include "core/base/arena.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "core/base/interruption.h"

namespace dsp {

void Arena::for_each(std::size_t count, const std::function<void(std::size_t)>& work) const {
  const auto step = [&](std::size_t index) {
    check_interruption();
    work(index);
  };
  tbb::task_arena(threads_).execute([&] { tbb::parallel_for(std::size_t{0}, count, step); });
}

}  // namespace dsp
