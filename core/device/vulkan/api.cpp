#include "core/device/vulkan/api.h"

#include "core/base/error.h"

namespace dsp::vulkan {

VkInstance shared_instance() {
  static VkInstance instance = [] {
    if (volkInitialize() != VK_SUCCESS) {
      fail(ErrorCode::not_found,
           "the Vulkan loader (libvulkan.so.1) was not found; install libvulkan1 and your GPU's driver, or "
           "choose another back end");
    }
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pEngineName = "gst-dsp",
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkInstance handle = VK_NULL_HANDLE;
    check(vkCreateInstance(&request, nullptr, &handle), "start");
    // These pointers dispatch on their first argument, so they serve every device and are never written
    // again. `volkLoadDevice` would tie them to one device.
    volkLoadInstance(handle);
    return handle;
  }();
  return instance;
}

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
