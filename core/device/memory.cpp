#include "core/device/memory.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/device/buffer.h"

namespace dsp {

std::vector<Fence> Memory::hazards(Access access) const {
  std::vector<Fence> fences;
  if (access == Access::write) fences = readers_;
  if (writer_.stream != nullptr) fences.push_back(writer_);
  return fences;
}

void Memory::record(Access access, Fence fence) {
  if (access == Access::write) {
    // This write waited for all earlier reads and writes, so its fence replaces theirs.
    readers_.clear();
    writer_ = fence;
  } else if (auto same = std::ranges::find(readers_, fence.stream, &Fence::stream); same != readers_.end()) {
    *same = fence;
  } else {
    readers_.push_back(fence);
  }
}

void check_element_count(std::size_t count) {
  if (count > limits::buffer_elements) {
    fail(ErrorCode::settings, "{} samples in one buffer are more than the limit of {}; use smaller blocks",
         count, limits::buffer_elements);
  }
}

void check_range(std::size_t first, std::size_t count, std::size_t size) {
  if (first > size || count > size - first) {
    fail(ErrorCode::settings, "{} elements from {} on do not fit a buffer of {}", count, first, size);
  }
}

}  // namespace dsp
