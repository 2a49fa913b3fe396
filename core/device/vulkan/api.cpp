#include "core/device/vulkan/api.h"

#include "core/base/error.h"

namespace dsp::vulkan {

void check(VkResult result, std::string_view action) {
  switch (result) {
    case VK_SUCCESS:
      return;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail(ErrorCode::memory,
           "Vulkan could not {}: out of memory; use smaller blocks or a shorter calibration", action);
    case VK_ERROR_DEVICE_LOST:
      fail(ErrorCode::device, "Vulkan could not {}: the device was lost; start the pipeline again", action);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      fail(ErrorCode::not_found,
           "Vulkan could not {}: there is no driver; install your GPU's, or mesa-vulkan-drivers", action);
    default:
      fail(ErrorCode::device, "Vulkan could not {} (VkResult {})", action, static_cast<int>(result));
  }
}

}  // namespace dsp::vulkan
