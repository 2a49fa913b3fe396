// Compiles volk. It defines its `vk...` pointers as hidden symbols, so they cannot clash with the functions
// of an application's own Vulkan loader.
#define VOLK_IMPLEMENTATION
#include <volk.h>
