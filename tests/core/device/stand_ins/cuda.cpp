// A stand-in for NVIDIA's libcuda.so.1.
//
//   STAND_IN_CUDA_GPUS      a word for each GPU: its compute capability, as in "61" for 6.1, and then perhaps
//                           ":taken" (another process has exclusive use) or ":prohibited"; or the one word
//                           "broken", for a driver that does not start
//   STAND_IN_CUDA_VERSION   the CUDA that it supports, as in 12080 for 12.8 [that of cuda.h]
#include <cuda.h>

#include <array>

#include "tests/core/device/stand_ins/machine.h"

using namespace stand_in;
using Kind = Machine::Kind;

namespace {

struct : Machine {
  static std::vector<int>& stack() {
    static thread_local std::vector<int> contexts{-1};
    return contexts;
  }
  int& current() override { return stack().back(); }
} machine;

/// A context is the address of its GPU's count of users.
std::array<int, 8> context_users;
CUcontext context_of(int gpu) { return reinterpret_cast<CUcontext>(&context_users.at(gpu)); }

std::vector<std::string> gpus() { return words_in("STAND_IN_CUDA_GPUS"); }
int capability_of(int gpu) { return std::stoi(gpus().at(gpu)); }
CUresult as_result(int status) { return static_cast<CUresult>(status); }

int supported_version() {
  const std::vector<std::string> words = words_in("STAND_IN_CUDA_VERSION");
  return words.empty() ? CUDA_VERSION : std::stoi(words[0]);
}

template <class T>
T read_at(const void* bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(bytes) + offset, sizeof value);
  return value;
}

/// As NVIDIA documents it: machine code of the GPU's own major version, else the newest PTX that it can take.
std::string best_code_in(const void* fatbin, int capability) {
  require(read_at<std::uint32_t>(fatbin, 0) == 0xBA55ED50, "a module is a fat binary");
  int machine_code = 0, ptx = 0;
  std::size_t entry = read_at<std::uint16_t>(fatbin, 6);
  const std::size_t end = entry + read_at<std::uint64_t>(fatbin, 8);
  for (; entry < end;
       entry += read_at<std::uint32_t>(fatbin, entry + 4) + read_at<std::uint64_t>(fatbin, entry + 8)) {
    const int built_for = read_at<int>(fatbin, entry + 28);
    if (built_for > capability) continue;
    if (read_at<std::uint16_t>(fatbin, entry) == 1) {
      ptx = std::max(ptx, built_for);
    } else if (built_for / 10 == capability / 10) {
      machine_code = std::max(machine_code, built_for);
    }
  }
  return machine_code != 0 ? "sm_" + std::to_string(machine_code) : "compute_" + std::to_string(ptx);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
Machine* stand_in_machine() { return &machine; }

CUresult cuInit(unsigned /*flags*/) {
  if (gpus().empty()) return CUDA_ERROR_NO_DEVICE;
  return gpus().front() == "broken" ? CUDA_ERROR_SYSTEM_DRIVER_MISMATCH : CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult result, const char** text) {
  static thread_local std::string kept;
  *text = (kept = "error " + std::to_string(result)).c_str();
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) { return *version = supported_version(), CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = static_cast<int>(gpus().size()), CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* gpu, int index) { return *gpu = index, CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*gpu*/) {
  return *bytes = memory_bytes, CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int room, CUdevice gpu) {
  std::snprintf(name, room, "Stand-in %d", capability_of(gpu));
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice gpu) {
  const std::string word = gpus().at(gpu);
  *value =
      std::map<CUdevice_attribute, int>{
          {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability_of(gpu) / 10},
          {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability_of(gpu) % 10},
          {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, word.ends_with(":taken") ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                             : word.ends_with(":prohibited") ? CU_COMPUTEMODE_PROHIBITED
                                                                             : CU_COMPUTEMODE_DEFAULT},
          {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
          {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
          {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
          {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, UINT16_MAX},
          {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, shared_bytes},
          {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, processors},
      }
          .at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice gpu) {
  if (gpus().at(gpu).find(':') != std::string::npos) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  ++context_users.at(gpu);
  return *context = context_of(gpu), CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice gpu) {
  require(context_users.at(gpu)-- > 0, "a context is retained before it is released");
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  const int* const users = reinterpret_cast<int*>(context);
  require(*users > 0, "a context is retained while it is used");
  machine.stack().push_back(static_cast<int>(users - context_users.data()));
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return machine.stack().pop_back(), CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* data, std::size_t bytes) {
  return as_result(machine.allocate(data, bytes, false));
}
CUresult cuMemFree(CUdeviceptr data) {
  return as_result(machine.destroy(reinterpret_cast<void*>(data), Kind::memory));
}
CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return as_result(machine.allocate(static_cast<void*>(data), bytes, true));
}
CUresult cuMemFreeHost(void* data) { return as_result(machine.destroy(data, Kind::pinned)); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return as_result(machine.copy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes, stream));
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, std::size_t count, CUstream stream) {
  return as_result(machine.fill(reinterpret_cast<void*>(to), word, count, stream));
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return as_result(machine.create(stream, Kind::stream));
}
CUresult cuStreamDestroy(CUstream stream) { return as_result(machine.destroy(stream, Kind::stream)); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return *context = context_of(machine.gpu_of(stream)), CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return as_result(machine.follow(stream, event));
}
CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return as_result(machine.create(event, Kind::event));
}
CUresult cuEventDestroy(CUevent event) { return as_result(machine.destroy(event, Kind::event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return as_result(machine.record(event, stream)); }
CUresult cuEventQuery(CUevent event) { return as_result(machine.query(event)); }
CUresult cuEventSynchronize(CUevent event) { return as_result(machine.await(event)); }

CUresult cuModuleLoadData(CUmodule* module, const void* fatbin) {
  const std::string code = best_code_in(fatbin, capability_of(machine.current()));
  if (code == "compute_0") return CUDA_ERROR_NO_BINARY_FOR_GPU;
  if (supported_version() / 1000 < CUDA_VERSION / 1000) return CUDA_ERROR_INVALID_IMAGE;
  if (!machine.compiles_ptx && code.starts_with("compute")) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  return as_result(machine.create(module, Kind::module, code));
}
CUresult cuModuleUnload(CUmodule module) { return as_result(machine.destroy(module, Kind::module)); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = reinterpret_cast<CUfunction>(module);
  return std::strcmp(name, "run") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  const std::string code = machine.code_of(function);
  *value = std::stoi(code.substr(code.find('_') + 1));
  return attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** /*extra*/) {
  require(config->gridDimZ * config->blockDimY * config->blockDimZ == 1,
          "a launch has no further dimensions");
  const bool starts_early = config->numAttrs == 1 &&
                            config->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                            config->attrs->value.programmaticStreamSerializationAllowed == 1;
  return as_result(machine.launch({machine.code_of(function), config->gridDimX, config->gridDimY,
                                   config->blockDimX, *parameters, starts_early},
                                  config->hStream));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
