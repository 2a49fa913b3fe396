// The CUDA driver, opened at run time, so that the plugin loads on a machine without it.
#pragma once

#include <cuda.h>

#include <string_view>

namespace dsp::cuda {

// cuda.h defines several of these names as macros for versioned symbols, so they are expanded before look-up.
// clang-format off
#define DSP_CUDA_FUNCTIONS(X)                                                                                 \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent)            \
  X(cuCtxPopCurrent) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyAsync)           \
  X(cuMemsetD32Async) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuEventCreate)              \
  X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuModuleLoadData)                \
  X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuLaunchKernelEx) X(cuStreamGetCtx)
// clang-format on

struct Api {
#define DSP_CUDA_POINTER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  DSP_CUDA_FUNCTIONS(DSP_CUDA_POINTER)
#undef DSP_CUDA_POINTER
};

/// Throws, with the reason and the remedy, if the driver is absent or finds no GPU.
const Api& api();

/// Throws unless the call succeeded. `action` completes "CUDA could not ...".
void check(CUresult result, std::string_view action);

/// Makes a CUDA context current on this thread for its lifetime, and then restores the previous one.
class Current {
 public:
  explicit Current(CUcontext context) : pushed_(api().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  ~Current() {
    CUcontext popped = nullptr;
    if (pushed_) api().cuCtxPopCurrent(&popped);
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  bool pushed_;
};

}  // namespace dsp::cuda
