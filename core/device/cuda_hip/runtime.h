// What the host code needs of CUDA's driver or of HIP's runtime. Both libraries are opened at run time, so
// that the plugin loads on a machine without them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/os/shared_library.h"
#include "core/device/device.h"
#include "core/device/geometry.h"

namespace dsp::cuda_hip {

using Status = int;
/// A stream, an event, a module or a function.
using Handle = void*;

// These have the same values in both.
inline constexpr Status success = 0, out_of_memory = 2, not_ready = 600;
inline constexpr unsigned non_blocking_stream = 1, untimed_event = 2, mapped_memory = 2;

// The functions that both have with the same arguments: our name, CUDA's, HIP's, and the parameters.
// clang-format off
#define DSP_CUDA_HIP_FUNCTIONS(X)                                                                               \
  X(count_gpus,      cuDeviceGetCount,    hipGetDeviceCount,        int* count)                                 \
  X(get_name,        cuDeviceGetName,     hipDeviceGetName,         char* name, int room, int gpu)              \
  X(get_memory,      cuDeviceTotalMem,    hipDeviceTotalMem,        std::size_t* bytes, int gpu)                \
  X(get_attribute,   cuDeviceGetAttribute, hipDeviceGetAttribute,   int* value, int attribute, int gpu)         \
  X(get_version,     cuDriverGetVersion,  hipRuntimeGetVersion,     int* version)                               \
  X(allocate,        cuMemAlloc,          hipMalloc,                void** data, std::size_t bytes)             \
  X(release,         cuMemFree,           hipFree,                  void* data)                                 \
  X(allocate_pinned, cuMemHostAlloc,      hipHostMalloc,            void** data, std::size_t bytes, unsigned flags) \
  X(release_pinned,  cuMemFreeHost,       hipHostFree,              void* data)                                 \
  X(fill,            cuMemsetD32Async,    hipMemsetD32Async,        void* to, unsigned word, std::size_t count, Handle stream) \
  X(create_stream,   cuStreamCreate,      hipStreamCreateWithFlags, Handle* stream, unsigned flags)             \
  X(destroy_stream,  cuStreamDestroy,     hipStreamDestroy,         Handle stream)                              \
  X(follow_event,    cuStreamWaitEvent,   hipStreamWaitEvent,       Handle stream, Handle event, unsigned flags) \
  X(create_event,    cuEventCreate,       hipEventCreateWithFlags,  Handle* event, unsigned flags)              \
  X(destroy_event,   cuEventDestroy,      hipEventDestroy,          Handle event)                               \
  X(record_event,    cuEventRecord,       hipEventRecord,           Handle event, Handle stream)                \
  X(query_event,     cuEventQuery,        hipEventQuery,            Handle event)                               \
  X(await_event,     cuEventSynchronize,  hipEventSynchronize,      Handle event)                               \
  X(load_module,     cuModuleLoadData,    hipModuleLoadData,        Handle* module, const void* code)           \
  X(unload_module,   cuModuleUnload,      hipModuleUnload,          Handle module)                              \
  X(find_function,   cuModuleGetFunction, hipModuleGetFunction,     Handle* function, Handle module, const char* name)
// clang-format on

/// One of the two libraries.
struct Runtime {
  /// "CUDA" or "HIP".
  const char* name;
  /// The reason for a failure.
  std::string (*explain)(Status status);
#define DSP_POINTER(ours, cuda, hip, ...) Status (*ours)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  DSP_CUDA_HIP_FUNCTIONS(DSP_POINTER)
#undef DSP_POINTER

  /// Throws unless the call succeeded. `action` completes "CUDA could not ...".
  void check(Status status, std::string_view action) const;
  [[nodiscard]] std::uint32_t attribute(int which, int gpu) const;
  /// Its name, and the limits that follow from its memory.
  [[nodiscard]] DeviceInfo describe(int gpu) const;
};

/// Sets function pointers, and throws if the library lacks a function.
struct FunctionFinder {
  const os::SharedLibrary& library;
  /// The library's name in that message.
  std::string_view title;

  template <class Function>
  void operator()(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(library.symbol(symbol));
    if (function == nullptr) fail(ErrorCode::device, "{} lacks {}; install a newer one", title, symbol);
  }
};

struct KernelLaunch {
  Handle function, stream;
  GpuLaunch size;
  std::uint32_t group;
  void** parameters;
  /// Whether it may start while the previous kernel still runs.
  bool starts_early;
};

/// One open GPU, with the calls that differ between the two libraries.
class Gpu {
 public:
  explicit Gpu(const Runtime& library) : runtime(library) {}
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  /// Makes it this thread's current GPU. `leave` takes the result, and restores the previous one.
  [[nodiscard]] virtual int enter() const = 0;
  virtual void leave(int entered) const = 0;

  /// What `load_module` takes. Empty if the kernel was not built for this GPU.
  [[nodiscard]] virtual std::span<const std::byte> code_in(const kernels::GpuCode& code) const = 0;

  // Call these between `enter` and `leave`.
  /// Whether the function waits for the previous kernel itself, and so may start early.
  [[nodiscard]] virtual bool awaits_turn(Handle function) const = 0;
  [[nodiscard]] virtual bool owns(Handle stream) const = 0;
  virtual Status copy(void* to, const void* from, std::size_t bytes, Handle stream) const = 0;
  [[nodiscard]] virtual Status launch(const KernelLaunch& launch) const = 0;

  const Runtime& runtime;
};

std::shared_ptr<Device> device_on(std::unique_ptr<const Gpu> gpu, const DeviceInfo& info, int threads);

}  // namespace dsp::cuda_hip
