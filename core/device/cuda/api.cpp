#include "core/device/cuda/api.h"

#include "core/base/error.h"
#include "core/base/os/shared_library.h"

namespace dsp::cuda {
namespace {

const char* describe(const Api& driver, CUresult result) {
  const char* text = nullptr;
  return driver.cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

template <class Function>
void look_up(const os::SharedLibrary& library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(library.symbol(name));
  if (function == nullptr)
    fail(ErrorCode::not_found, "the NVIDIA driver lacks {}; install a newer one", name);
}

Api open_driver() {
  const os::SharedLibrary library("libcuda.so.1", os::SharedLibrary::Binding::now);
  if (!library.is_open()) {
    fail(ErrorCode::not_found,
         "the NVIDIA driver (libcuda.so.1) was not found; install it, or choose another back end");
  }
  Api driver{};
#define DSP_QUOTED(name) #name
#define DSP_LOOK_UP(name) look_up(library, DSP_QUOTED(name), driver.name);
  DSP_CUDA_FUNCTIONS(DSP_LOOK_UP)
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS) {
    fail(ErrorCode::not_found, "the NVIDIA driver did not start ({}); check it with nvidia-smi",
         describe(driver, result));
  }
  return driver;
}

}  // namespace

const Api& api() {
  static const Api driver = open_driver();
  return driver;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(ErrorCode::memory, "CUDA could not {}: out of memory; use smaller blocks or a shorter calibration",
         action);
  }
  fail(ErrorCode::device, "CUDA could not {}: {}", action, describe(api(), result));
}

}  // namespace dsp::cuda
