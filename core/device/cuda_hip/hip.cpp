// The HIP back end, for AMD's GPUs.
#include <array>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/device/cuda_hip/hip_abi.h"
#include "core/device/driver.h"
#include "kernels/copy/set_words.k"

namespace dsp {
namespace cuda_hip {
namespace {

/// Prefers a runtime that the application has loaded, such as PyTorch's, since a second one would not know
/// its memory and its streams.
os::SharedLibrary open_hip_library() {
  constexpr std::array names{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
  constexpr auto binding = os::SharedLibrary::Binding::now;
  for (const char* name : names) {
    if (os::is_loaded(name)) return {name, binding};
  }
  // A Python package may have its copy under this name.
  if (os::is_loaded("libamdhip64.so")) return {"libamdhip64.so", binding};
  std::string broken;
  for (const std::string folder : {"", "/opt/rocm/lib/"}) {
    for (const char* name : names) {
      os::SharedLibrary library((folder + name).c_str(), binding);
      if (library.is_open()) return library;
      // The reason begins with the name of the file that is missing.
      if (!library.problem().starts_with(folder + name)) broken = library.problem();
    }
  }
  if (!broken.empty()) fail(ErrorCode::device, "the HIP runtime did not load ({}); install it again", broken);
  fail(ErrorCode::not_found,
       "the HIP runtime of ROCm 5, 6 or 7 (libamdhip64) was not found; install it, or choose another back "
       "end");
}

struct Hip : Runtime {
  /// Throws, with the reason and the remedy, if the runtime is absent.
  static const Hip& get() {
    static const Hip runtime;
    return runtime;
  }

  /// Such as "gfx90a". The runtime appends the GPU's modes, as in "gfx90a:xnack-"; our code suits all of
  /// them.
  [[nodiscard]] std::string architecture_of(int gpu) const {
    std::vector<char> properties(layout_.bytes);
    check(get_properties_(properties.data(), gpu), "describe the GPU");
    const char* const target = &properties[layout_.architecture_offset];
    return {target, std::strcspn(target, ":")};
  }

#define DSP_HIP_POINTER(Result, name, ...) Result (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  DSP_HIP_ONLY_FUNCTIONS(DSP_HIP_POINTER)

 private:
  Hip() : Runtime{"HIP", [](Status status) -> std::string { return get().hipGetErrorString(status); }} {
    const os::SharedLibrary library = open_hip_library();
    const FunctionFinder find{library, "the HIP runtime"};
#define DSP_HIP_FIND(ours, cuda, hip, ...) find(ours, #hip);
#define DSP_HIP_FIND_OWN(Result, name, ...) find(name, #name);
    DSP_CUDA_HIP_FUNCTIONS(DSP_HIP_FIND)
    DSP_HIP_ONLY_FUNCTIONS(DSP_HIP_FIND_OWN)
    if (library.symbol(layout_.function) == nullptr) layout_ = hip::properties_before_6;
    find(get_properties_, layout_.function);
  }

  hip::PropertiesLayout layout_ = hip::properties_since_6;
  Status (*get_properties_)(void* properties, int gpu);
};

/// The code object for one architecture in one of Clang's offload bundles, or nothing. We choose it
/// ourselves, because ROCm 5 aborts the process when it is given a bundle that does not suit.
std::span<const std::byte> code_object_in(std::span<const std::byte> bundle,
                                          const std::string& architecture) {
  constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
  const std::string_view text(reinterpret_cast<const char*>(bundle.data()), bundle.size());
  if (!text.starts_with(magic)) return {};
  std::size_t next = magic.size();
  const auto take = [&](std::size_t bytes) { return text.substr(std::exchange(next, next + bytes), bytes); };
  const auto take_number = [&] {
    std::uint64_t number = 0;
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  };
  for (std::uint64_t entries = take_number(); entries > 0; --entries) {
    const std::uint64_t offset = take_number(), size = take_number();
    if (take(take_number()).ends_with("-" + architecture)) return bundle.subspan(offset, size);
  }
  return {};
}

class HipGpu final : public Gpu {
 public:
  explicit HipGpu(int index) : Gpu(Hip::get()), index_(index), architecture_(hip_.architecture_of(index)) {}

  [[nodiscard]] int enter() const override {
    int previous = index_;
    hip_.hipGetDevice(&previous);
    if (previous != index_) hip_.hipSetDevice(index_);
    return previous;
  }
  void leave(int entered) const override {
    if (entered != index_) hip_.hipSetDevice(entered);
  }

  [[nodiscard]] std::span<const std::byte> code_in(const kernels::GpuCode& code) const override {
    return code_object_in(code.hip, architecture_);
  }
  [[nodiscard]] bool awaits_turn(Handle /*function*/) const override { return false; }
  [[nodiscard]] bool owns(Handle stream) const override {
    return hip_.hipGetStreamDeviceId(stream) == index_;
  }

  Status copy(void* to, const void* from, std::size_t bytes, Handle stream) const override {
    return hip_.hipMemcpyAsync(to, from, bytes, hip::any_direction, stream);
  }

  [[nodiscard]] Status launch(const KernelLaunch& launch) const override {
    return hip_.hipModuleLaunchKernel(launch.function, launch.size.groups_x, launch.size.groups_y, 1,
                                      launch.group, 1, 1, 0, launch.stream, launch.parameters, nullptr);
  }

 private:
  const Hip& hip_ = Hip::get();
  int index_;
  std::string architecture_;
};

DeviceInfo describe_hip_device(const Hip& runtime, int index) {
  const std::string architecture = runtime.architecture_of(index);
  int version = 0;
  runtime.check(runtime.get_version(&version), "find its version");
  DeviceInfo info = runtime.describe(index);
  info.backend = Backend::hip;
  info.index = index;
  // The runtime has no name for some GPUs.
  info.name = info.name.empty() ? architecture : fmt::format("{} ({})", info.name, architecture);
  info.driver = fmt::format("HIP {}.{}.{}", version / 10'000'000, version / 100'000 % 100, version % 100'000);
  if (code_object_in(kernels::set_words.on_gpu().front().hip, architecture).empty()) {
    info.problem = fmt::format(
        "this build has no code for {0}; build with -Dhip_architectures={0}, or try backend=vulkan",
        architecture);
  }
  // `portable_hip.h` fixes these two.
  info.limits.subgroup = 32;
  info.limits.group_threads = 256;
  // HIP limits the threads along a dimension, not the groups.
  info.limits.groups_x = UINT32_MAX / info.limits.group_threads;
  info.limits.groups_y = UINT16_MAX;
  info.limits.shared_bytes = runtime.attribute(hip::shared_bytes_attribute, index);
  info.limits.busy_lanes =
      runtime.attribute(hip::processor_count_attribute, index) * busy_lanes_per_processor;
  return info;
}

std::vector<DeviceInfo> list_hip_devices() {
  const Hip& runtime = Hip::get();
  int count = 0;
  if (const Status status = runtime.count_gpus(&count); status != hip::no_device)
    runtime.check(status, "count the GPUs");
  if (count == 0) {
    fail(ErrorCode::not_found,
         "the HIP runtime finds no GPU; check it with rocminfo, and that you may open /dev/kfd");
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(count);
  for (int index = 0; index < count; ++index) devices.push_back(describe_hip_device(runtime, index));
  return devices;
}

}  // namespace
}  // namespace cuda_hip

const Driver hip_driver{
    cuda_hip::list_hip_devices,
    [](const DeviceInfo& info, int threads) {
      return cuda_hip::device_on(std::make_unique<cuda_hip::HipGpu>(info.index), info, threads);
    },
};

}  // namespace dsp
