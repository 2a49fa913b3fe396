// A library for LD_PRELOAD that stands in for an Intel GPU and its kernel driver, so that ANV (Mesa's Vulkan
// driver for Intel) reports its properties and compiles kernels. Nothing ever runs on it: all work is done as
// soon as it is submitted, and leaves memory as it was. STAND_IN_PCI_ID names the model.
#include <i915_drm.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace {

struct StandIn {
  /// ANV maps its buffers from this file, which gives fresh memory each time.
  std::string node = "/dev/zero";
  std::array<char*, DRM_NODE_MAX> nodes{node.data(), node.data(), node.data()};
  drmPciBusInfo bus{};
  drmPciDeviceInfo model{.vendor_id = 0x8086, .device_id = pci_id()};
  drmDevice device{nodes.data(), 1 << DRM_NODE_RENDER, DRM_BUS_PCI, {&bus}, {&model}};

  static std::uint16_t pci_id() {
    const char* const id = std::getenv("STAND_IN_PCI_ID");
    return id == nullptr ? 0 : std::strtoul(id, nullptr, 16);
  }
};

int value_of(int parameter) {
  switch (parameter) {
    case I915_PARAM_HAS_WAIT_TIMEOUT:
    case I915_PARAM_HAS_EXECBUF2:
    case I915_PARAM_HAS_EXEC_SOFTPIN:
    case I915_PARAM_HAS_EXEC_FENCE_ARRAY:
    case I915_PARAM_HAS_EXEC_TIMELINE_FENCES:
    case I915_PARAM_HAS_CONTEXT_ISOLATION:
      return 1;
    case I915_PARAM_MMAP_GTT_VERSION:
      return 4;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
      return 12'000'000;
    default:
      return 0;
  }
}

/// Describes one slice with two subslices of 8 execution units, and declines every other query.
void answer(drm_i915_query_item& item) {
  constexpr std::array<std::uint8_t, 4> masks{0b1, 0b11, 0xff, 0xff};
  if (item.query_id != DRM_I915_QUERY_TOPOLOGY_INFO) {
    item.length = -EINVAL;
  } else if (item.length == 0) {
    item.length = sizeof(drm_i915_query_topology_info) + masks.size();
  } else {
    auto* topology = reinterpret_cast<drm_i915_query_topology_info*>(item.data_ptr);
    topology->max_slices = topology->subslice_offset = topology->subslice_stride = topology->eu_stride = 1;
    topology->max_subslices = topology->eu_offset = 2;
    topology->max_eus_per_subslice = 8;
    std::ranges::copy(masks, +topology->data);
  }
}

/// The last point that each timeline has reached, by its handle.
using Timelines = std::map<std::uint32_t, std::uint64_t>;

/// Signals the fences of a batch of work. ANV uses no extension of the request but that for timelines.
void finish(const drm_i915_gem_execbuffer2& batch, Timelines& timelines) {
  if ((batch.flags & I915_EXEC_USE_EXTENSIONS) == 0) return;
  const auto& list = *reinterpret_cast<drm_i915_gem_execbuffer_ext_timeline_fences*>(batch.cliprects_ptr);
  for (std::size_t index = 0; index < list.fence_count; ++index) {
    const auto& fence = reinterpret_cast<drm_i915_gem_exec_fence*>(list.handles_ptr)[index];
    if ((fence.flags & I915_EXEC_FENCE_SIGNAL) != 0)
      timelines[fence.handle] = reinterpret_cast<std::uint64_t*>(list.values_ptr)[index];
  }
}

/// A request that is not named here succeeds, and changes nothing.
void answer(unsigned request, void* argument) {
  static std::mutex mutex;
  static std::uint32_t handles = 0;
  // Never destroyed, because a program may close its device as it exits.
  static Timelines& timelines = *new Timelines;
  const std::scoped_lock lock(mutex);
  switch (request) {
    case DRM_IOCTL_VERSION: {
      constexpr std::string_view name = "i915";
      auto& version = *static_cast<drm_version*>(argument);
      if (version.name != nullptr) name.copy(version.name, version.name_len);
      version.name_len = name.size();
      version.date_len = version.desc_len = 1;
      break;
    }
    case DRM_IOCTL_GET_CAP:
      static_cast<drm_get_cap*>(argument)->value = 1;
      break;
    case DRM_IOCTL_I915_GETPARAM: {
      const auto& parameter = *static_cast<drm_i915_getparam*>(argument);
      *parameter.value = value_of(parameter.param);
      break;
    }
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: {
      auto& parameter = *static_cast<drm_i915_gem_context_param*>(argument);
      if (parameter.param == I915_CONTEXT_PARAM_GTT_SIZE) parameter.value = std::uint64_t{1} << 48;
      break;
    }
    case DRM_IOCTL_I915_QUERY:
      answer(*reinterpret_cast<drm_i915_query_item*>(static_cast<drm_i915_query*>(argument)->items_ptr));
      break;
    case DRM_IOCTL_I915_GEM_CREATE:
      static_cast<drm_i915_gem_create*>(argument)->handle = ++handles;
      break;
    case DRM_IOCTL_SYNCOBJ_CREATE:
      static_cast<drm_syncobj_create*>(argument)->handle = ++handles;
      break;
    case DRM_IOCTL_I915_GEM_EXECBUFFER2:
      finish(*static_cast<drm_i915_gem_execbuffer2*>(argument), timelines);
      break;
    case DRM_IOCTL_SYNCOBJ_QUERY: {
      const auto& list = *static_cast<drm_syncobj_timeline_array*>(argument);
      std::transform(reinterpret_cast<std::uint32_t*>(list.handles),
                     reinterpret_cast<std::uint32_t*>(list.handles) + list.count_handles,
                     reinterpret_cast<std::uint64_t*>(list.points),
                     [](std::uint32_t handle) { return timelines[handle]; });
      break;
    }
    default:
      break;
  }
}

}  // namespace

extern "C" {

int drmGetDevice2(int /*fd*/, std::uint32_t /*flags*/, drmDevicePtr* device) {
  static StandIn stand_in;
  *device = &stand_in.device;
  return 0;
}

int drmGetDevices2(std::uint32_t flags, drmDevicePtr* devices, int /*max_devices*/) {
  if (devices != nullptr) drmGetDevice2(0, flags, devices);
  return 1;
}

void drmFreeDevice(drmDevicePtr* /*device*/) {}
void drmFreeDevices(drmDevicePtr* /*devices*/, int /*count*/) {}

int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE)
    return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
  answer(request, argument);
  return 0;
}
}
