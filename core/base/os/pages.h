// Memory that comes straight from the operating system.
#pragma once

#include <cstddef>

namespace dsp::os {

/// Page-aligned memory, in huge pages where the system has them. Null if there is not enough.
void* allocate_pages(std::size_t bytes);
/// Returns the memory to the system at once. `bytes` is the size that was allocated.
void free_pages(void* data, std::size_t bytes);

/// The machine's RAM.
std::size_t physical_memory_bytes();

}  // namespace dsp::os
