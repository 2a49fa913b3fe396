// Loading, error checks and RAII for Vulkan's C API.
//
// The Vulkan loader is not linked, so that the CPU back end works without it. volk opens it at run time and
// declares each `vk...` function as a pointer, which is null until `shared_instance` has returned.
#pragma once

#include <volk.h>

#include <string_view>
#include <utility>
#include <vector>

namespace dsp::vulkan {

/// The one instance of the process. The first call opens the loader; it throws, naming what to install, if
/// there is no loader or no driver.
///
/// The instance is never destroyed: creating one loads every driver, which is slow, and some drivers crash
/// when unloaded. It holds no state of any device, so it stays usable after a device is lost.
VkInstance shared_instance();

/// Throws unless the call succeeded. `action` completes "Vulkan could not ...".
void check(VkResult result, std::string_view action);

/// Owns a Vulkan object. The logical device must outlive it.
template <class Handle, auto& destroy>
class Owned {
 public:
  explicit Owned(VkDevice device) : device_(device) {}
  ~Owned() { destroy(device_, handle_, nullptr); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  operator Handle() const { return handle_; }
  /// A pointer to the handle, for the call that creates the object and for calls that take an array.
  Handle* address() { return &handle_; }

 private:
  VkDevice device_;
  Handle handle_ = VK_NULL_HANDLE;
};

/// Calls one of Vulkan's enumerating functions twice, for the count and then for the items.
template <class Item, class List, class... Arguments>
std::vector<Item> listed(List list, Arguments... arguments) {
  std::uint32_t count = 0;
  list(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  list(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

}  // namespace dsp::vulkan
