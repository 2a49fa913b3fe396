// The CUDA back end. It uses each GPU's primary context, which an application's own CUDA code shares.
#include <cuda.h>

#include "core/base/error.h"
#include "core/device/cuda_hip/runtime.h"
#include "core/device/cuda_hip/same_abi.h"
#include "core/device/driver.h"

namespace dsp {
namespace cuda_hip {
namespace {

static_assert(success == CUDA_SUCCESS && out_of_memory == CUDA_ERROR_OUT_OF_MEMORY &&
              not_ready == CUDA_ERROR_NOT_READY && non_blocking_stream == CU_STREAM_NON_BLOCKING &&
              untimed_event == CU_EVENT_DISABLE_TIMING && mapped_memory == CU_MEMHOSTALLOC_DEVICEMAP);

// clang-format off
#define DSP_CUDA_ONLY_FUNCTIONS(X)                                                                        \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)   \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuMemcpyAsync) X(cuFuncGetAttribute) X(cuLaunchKernelEx)       \
  X(cuStreamGetCtx)
// clang-format on

/// As "12.8" for 12080.
std::string cuda_release(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string cuda_driver_too_old(int version) {
  return fmt::format(
      "the NVIDIA driver is for CUDA {}, but this build is for CUDA {}; install a newer driver, or build "
      "with an older CUDA Toolkit",
      cuda_release(version), cuda_release(CUDA_VERSION));
}

struct Cuda : Runtime {
  /// Throws, with the reason and the remedy, if the driver is absent or lacks a function.
  static const Cuda& get() {
    static const Cuda driver;
    return driver;
  }

  [[nodiscard]] int version() const {
    int supported = 0;
    check(get_version(&supported), "find the driver's version");
    return supported;
  }

  [[nodiscard]] CUdevice gpu_at(int index) const {
    CUdevice gpu = 0;
    check(cuDeviceGet(&gpu, index), "find the GPU");
    return gpu;
  }

#define DSP_CUDA_POINTER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  DSP_CUDA_ONLY_FUNCTIONS(DSP_CUDA_POINTER)

 private:
  Cuda() : Runtime{"CUDA", [](Status status) { return get().reason_for(status); }} {
    const os::SharedLibrary library("libcuda.so.1", os::SharedLibrary::Binding::now);
    if (!library.is_open()) {
      fail(ErrorCode::not_found,
           "the NVIDIA driver (libcuda.so.1) was not found; install it, or choose another back end");
    }
    const FunctionFinder find{library, "the NVIDIA driver"};
    // cuda.h defines several names as macros for versioned symbols, so they are expanded before look-up.
#define DSP_QUOTED(name) #name
#define DSP_CUDA_FIND_OWN(name) find(name, DSP_QUOTED(name));
#define DSP_CUDA_FIND(ours, cuda, ...)                    \
  static_assert(has_same_abi(decltype(ours){}, &::cuda)); \
  find(ours, DSP_QUOTED(cuda));
    DSP_CUDA_HIP_FUNCTIONS(DSP_CUDA_FIND)
    DSP_CUDA_ONLY_FUNCTIONS(DSP_CUDA_FIND_OWN)
  }

  [[nodiscard]] std::string reason_for(Status status) const {
    // A driver runs machine code from any toolkit of its major version, but no PTX from a later toolkit.
    if (status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) return cuda_driver_too_old(version());
    const char* text = nullptr;
    return cuGetErrorString(static_cast<CUresult>(status), &text) == CUDA_SUCCESS ? text : "unknown error";
  }
};

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int index) : Gpu(Cuda::get()), handle_(cuda_.gpu_at(index)) {
    const Status status = cuda_.cuDevicePrimaryCtxRetain(&context_, handle_);
    if ((status == CUDA_ERROR_DEVICE_UNAVAILABLE || status == CUDA_ERROR_INVALID_DEVICE) &&
        cuda_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, handle_) == CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
      fail(
          ErrorCode::not_found,
          "another process has exclusive use of CUDA device {}; wait for it to end, or choose another device",
          index);
    }
    cuda_.check(status, "create a context");
  }
  ~CudaGpu() override { cuda_.cuDevicePrimaryCtxRelease(handle_); }

  [[nodiscard]] int enter() const override { return cuda_.cuCtxPushCurrent(context_); }
  void leave(int entered) const override {
    CUcontext popped = nullptr;
    if (entered == success) cuda_.cuCtxPopCurrent(&popped);
  }

  [[nodiscard]] std::span<const std::byte> code_in(const kernels::GpuCode& code) const override {
    return code.cuda;
  }

  /// `await_turn` of `portable_cuda.h` waits if the code that the driver chose is for 9.0 or later.
  [[nodiscard]] bool awaits_turn(Handle function) const override {
    int architecture = 0;
    cuda_.check(cuda_.cuFuncGetAttribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                         static_cast<CUfunction>(function)),
                "describe a kernel");
    return architecture >= 90;
  }

  [[nodiscard]] bool owns(Handle stream) const override {
    CUcontext owner = nullptr;
    cuda_.check(cuda_.cuStreamGetCtx(static_cast<CUstream>(stream), &owner), "use the application's stream");
    return owner == context_;
  }

  Status copy(void* to, const void* from, std::size_t bytes, Handle stream) const override {
    return cuda_.cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes,
                               static_cast<CUstream>(stream));
  }

  [[nodiscard]] Status launch(const KernelLaunch& launch) const override {
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value = {.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig config{.gridDimX = launch.size.groups_x,
                                .gridDimY = launch.size.groups_y,
                                .gridDimZ = 1,
                                .blockDimX = launch.group,
                                .blockDimY = 1,
                                .blockDimZ = 1,
                                .hStream = static_cast<CUstream>(launch.stream),
                                .attrs = &early,
                                .numAttrs = launch.starts_early ? 1U : 0U};
    return cuda_.cuLaunchKernelEx(&config, static_cast<CUfunction>(launch.function), launch.parameters,
                                  nullptr);
  }

 private:
  const Cuda& cuda_ = Cuda::get();
  CUdevice handle_;
  CUcontext context_ = nullptr;
};

std::string problem_of(const Cuda& cuda, CUdevice gpu) {
  const std::uint32_t major = cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu);
  const std::uint32_t minor = cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu);
  if (major * 10 + minor < 75)
    return fmt::format("its compute capability is {}.{}, and CUDA needs 7.5; try backend=vulkan", major,
                       minor);
  if (cuda.version() / 1000 < CUDA_VERSION / 1000) return cuda_driver_too_old(cuda.version());
  if (cuda.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, gpu) == CU_COMPUTEMODE_PROHIBITED)
    return "its compute mode is Prohibited; change that with nvidia-smi --compute-mode";
  return {};
}

std::vector<DeviceInfo> list_cuda_devices() {
  const Cuda& cuda = Cuda::get();
  int count = 0;
  if (const Status status = cuda.cuInit(0); status == success) {
    cuda.check(cuda.count_gpus(&count), "count the GPUs");
  } else if (status != CUDA_ERROR_NO_DEVICE) {
    fail(ErrorCode::device, "the NVIDIA driver did not start ({}); check it with nvidia-smi",
         cuda.explain(status));
  }
  if (count == 0) fail(ErrorCode::not_found, "the NVIDIA driver finds no GPU; check it with nvidia-smi");
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < count; ++index) {
    const CUdevice gpu = cuda.gpu_at(index);
    DeviceInfo& info = devices.emplace_back(cuda.describe(gpu));
    info.backend = Backend::cuda;
    info.index = index;
    info.driver = "NVIDIA, for CUDA " + cuda_release(cuda.version());
    info.problem = problem_of(cuda, gpu);
    info.is_known = true;
    info.limits.subgroup = cuda.attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE, gpu);
    info.limits.group_threads = cuda.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, gpu);
    info.limits.groups_x = cuda.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, gpu);
    info.limits.groups_y = cuda.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, gpu);
    info.limits.shared_bytes = cuda.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, gpu);
    info.limits.busy_lanes =
        cuda.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu) * busy_lanes_per_processor;
  }
  return devices;
}

}  // namespace
}  // namespace cuda_hip

const Driver cuda_driver{
    cuda_hip::list_cuda_devices,
    [](const DeviceInfo& info, int threads) {
      return cuda_hip::device_on(std::make_unique<cuda_hip::CudaGpu>(info.index), info, threads);
    },
};

}  // namespace dsp
