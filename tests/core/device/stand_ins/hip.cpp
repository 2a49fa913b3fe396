// A stand-in for AMD's libamdhip64. Compiling it also checks our declarations against HIP's header.
//
//   STAND_IN_HIP_GPUS   a word for each GPU, such as "gfx90a:xnack-"; or the one word "broken", for a
//                       runtime that does not start
#define __HIP_PLATFORM_AMD__           // NOLINT(bugprone-reserved-identifier)
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <elf.h>
#include <hip/hip_runtime_api.h>

#include "core/device/cuda_hip/hip_abi.h"
#include "core/device/cuda_hip/same_abi.h"
#include "tests/core/device/stand_ins/machine.h"

namespace dsp::cuda_hip {

static_assert(success == hipSuccess && out_of_memory == hipErrorOutOfMemory &&
              not_ready == hipErrorNotReady && hip::no_device == hipErrorNoDevice);
static_assert(non_blocking_stream == hipStreamNonBlocking && untimed_event == hipEventDisableTiming &&
              mapped_memory == hipHostMallocMapped && hip::any_direction == hipMemcpyDefault);
static_assert(hip::processor_count_attribute == hipDeviceAttributeMultiprocessorCount &&
              hip::shared_bytes_attribute == hipDeviceAttributeMaxSharedMemoryPerBlock);

#define DSP_QUOTED(name) #name
#define DSP_EXPANDED(name) DSP_QUOTED(name)
constexpr hip::PropertiesLayout layout =
    HIP_VERSION_MAJOR < 6 ? hip::properties_before_6 : hip::properties_since_6;
static_assert(std::string_view(layout.function) == DSP_EXPANDED(hipGetDeviceProperties) &&
              layout.bytes == sizeof(hipDeviceProp_t) &&
              layout.architecture_offset == offsetof(hipDeviceProp_t, gcnArchName));

#define DSP_CHECK_OWN(Result, name, ...) \
  static_assert(has_same_abi(std::add_pointer_t<Result(__VA_ARGS__)>{}, &::name));
#define DSP_CHECK(ours, cuda, hip, ...) DSP_CHECK_OWN(Status, hip, __VA_ARGS__)
DSP_CUDA_HIP_FUNCTIONS(DSP_CHECK)
DSP_HIP_ONLY_FUNCTIONS(DSP_CHECK_OWN)

static_assert(!has_same_abi(std::add_pointer_t<Status(int*, int)>{}, &::hipDeviceTotalMem) &&
              !has_same_abi(std::add_pointer_t<Status(int)>{}, &::hipFree));

}  // namespace dsp::cuda_hip

using namespace stand_in;
using Kind = Machine::Kind;

namespace {

struct : Machine {
  int& current() override {
    static thread_local int gpu = 0;
    return gpu;
  }
} machine;

std::vector<std::string> gpus() { return words_in("STAND_IN_HIP_GPUS"); }
hipError_t as_error(int status) { return static_cast<hipError_t>(status); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
Machine* stand_in_machine() { return &machine; }

const char* hipGetErrorString(hipError_t error) {
  static thread_local std::string kept;
  return (kept = "error " + std::to_string(error)).c_str();
}
hipError_t hipRuntimeGetVersion(int* version) { return *version = 60342134, hipSuccess; }
hipError_t hipGetDeviceCount(int* count) {
  *count = static_cast<int>(gpus().size());
  if (*count == 0) return hipErrorNoDevice;
  return gpus().front() == "broken" ? hipErrorInsufficientDriver : hipSuccess;
}
hipError_t hipGetDevice(int* gpu) { return *gpu = machine.current(), hipSuccess; }
hipError_t hipSetDevice(int gpu) { return machine.current() = gpu, hipSuccess; }
hipError_t hipDeviceTotalMem(std::size_t* bytes, hipDevice_t /*gpu*/) {
  return *bytes = memory_bytes, hipSuccess;
}
hipError_t hipDeviceGetName(char* name, int room, hipDevice_t /*gpu*/) {
  std::snprintf(name, room, "Stand-in");
  return hipSuccess;
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*gpu*/) {
  *value = std::map<hipDeviceAttribute_t, int>{{hipDeviceAttributeMultiprocessorCount, processors},
                                               {hipDeviceAttributeMaxSharedMemoryPerBlock, shared_bytes}}
               .at(attribute);
  return hipSuccess;
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int gpu) {
  *properties = {};
  gpus().at(gpu).copy(properties->gcnArchName, sizeof properties->gcnArchName - 1);
  return hipSuccess;
}

hipError_t hipMalloc(void** data, std::size_t bytes) {
  return as_error(machine.allocate(static_cast<void*>(data), bytes, false));
}
hipError_t hipFree(void* data) { return as_error(machine.destroy(data, Kind::memory)); }
hipError_t hipHostMalloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return as_error(machine.allocate(static_cast<void*>(data), bytes, true));
}
hipError_t hipHostFree(void* data) { return as_error(machine.destroy(data, Kind::pinned)); }
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind direction,
                          hipStream_t stream) {
  return direction == hipMemcpyDefault ? as_error(machine.copy(to, from, bytes, stream))
                                       : hipErrorInvalidValue;
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int word, std::size_t count, hipStream_t stream) {
  return as_error(machine.fill(to, word, count, stream));
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  return as_error(machine.create(stream, Kind::stream));
}
hipError_t hipStreamDestroy(hipStream_t stream) { return as_error(machine.destroy(stream, Kind::stream)); }
int hipGetStreamDeviceId(hipStream_t stream) { return machine.gpu_of(stream); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return as_error(machine.follow(stream, event));
}
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  return as_error(machine.create(event, Kind::event));
}
hipError_t hipEventDestroy(hipEvent_t event) { return as_error(machine.destroy(event, Kind::event)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return as_error(machine.record(event, stream));
}
hipError_t hipEventQuery(hipEvent_t event) { return as_error(machine.query(event)); }
hipError_t hipEventSynchronize(hipEvent_t event) { return as_error(machine.await(event)); }

hipError_t hipModuleLoadData(hipModule_t* module, const void* code) {
  // As ROCm 5 and 6 do if the code is mapped from a file whose path has a space.
  if (Dl_info file; dladdr(code, &file) != 0) return hipErrorFileNotFound;
  Elf64_Ehdr header;
  std::memcpy(&header, code, sizeof header);
  require(std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AMDGPU,
          "a module is one code object");
  // The ABI's numbers for the HSA runtime, and for version 4 of the code object.
  require(header.e_ident[EI_OSABI] == 64 && header.e_ident[EI_ABIVERSION] == 2, "every ROCm can load it");
  const std::string target = gpus().at(machine.current()), architecture = target.substr(0, target.find(':'));
  const std::string_view bytes(static_cast<const char*>(code), header.e_shoff);
  if (bytes.find("amdgcn-amd-amdhsa--" + architecture) == bytes.npos) return hipErrorNoBinaryForGpu;
  return as_error(machine.create(module, Kind::module, architecture));
}
hipError_t hipModuleUnload(hipModule_t module) { return as_error(machine.destroy(module, Kind::module)); }
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  *function = reinterpret_cast<hipFunction_t>(module);
  return std::strcmp(name, "run") == 0 ? hipSuccess : hipErrorNotFound;
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups_x, unsigned groups_y,
                                 unsigned groups_z, unsigned threads_x, unsigned threads_y,
                                 unsigned threads_z, unsigned /*shared*/, hipStream_t stream,
                                 void** parameters, void** /*extra*/) {
  require(groups_z * threads_y * threads_z == 1, "a launch has no further dimensions");
  if (std::uint64_t{groups_x} * threads_x > UINT32_MAX) return hipErrorInvalidConfiguration;
  return as_error(
      machine.launch({machine.code_of(function), groups_x, groups_y, threads_x, *parameters, false}, stream));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
