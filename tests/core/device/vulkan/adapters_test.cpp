// The figures of each device are those that its driver's source reports: Mesa 25.0, and MoltenVK.
#include "core/device/vulkan/adapters.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace dsp::vulkan {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Model {
  const char* name;
  std::uint32_t vendor;
  VkDriverId driver;
  /// subgroupSize, minSubgroupSize, maxSubgroupSize and maxComputeWorkgroupSubgroups.
  std::uint32_t usual, least, most, subgroups;
  /// Whether requiredSubgroupSizeStages has the compute stage.
  bool takes_size;
};

constexpr Model nvidia{"NVIDIA", 0x10de, VK_DRIVER_ID_NVIDIA_PROPRIETARY, 32, 32, 32, 32, true};
// The headers of Vulkan 1.3.239 have no names for these two drivers.
constexpr Model nvk{"NVK", 0x10de, static_cast<VkDriverId>(24), 32, 32, 32, 32, false};
constexpr Model asahi{"Asahi", VK_VENDOR_ID_MESA, static_cast<VkDriverId>(26), 32, 32, 32, 32, false};
constexpr Model molten{"MoltenVK", 0x106b, VK_DRIVER_ID_MOLTENVK, 32, 4, 32, 256, false};
constexpr Model vega{"Vega", 0x1002, VK_DRIVER_ID_MESA_RADV, 64, 64, 64, UINT32_MAX, false};
constexpr Model rdna{"RDNA", 0x1002, VK_DRIVER_ID_MESA_RADV, 64, 32, 64, UINT32_MAX, true};
constexpr Model gen9{"Gen9", 0x8086, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 32, 8, 32, 56, true};
constexpr Model xe2{"Xe2", 0x8086, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 32, 16, 32, 64, true};
constexpr Model adreno{"Turnip", 0x5143, VK_DRIVER_ID_MESA_TURNIP, 128, 64, 128, 16, true};
constexpr Model narrow_lavapipe{"lavapipe", VK_VENDOR_ID_MESA, VK_DRIVER_ID_MESA_LLVMPIPE, 4, 4, 4, 32, true};

Report report_for(const Model& model) {
  constexpr VkShaderStageFlags compute = VK_SHADER_STAGE_COMPUTE_BIT;
  return {
      .v10 = {.apiVersion = VK_API_VERSION_1_3,
              .vendorID = model.vendor,
              .limits = {.maxComputeSharedMemorySize = 32768,
                         .maxComputeWorkGroupInvocations = 1024,
                         .maxComputeWorkGroupSize = {1024, 1024, 64}}},
      .v11 = {.subgroupSize = model.usual, .subgroupSupportedOperations = VK_SUBGROUP_FEATURE_SHUFFLE_BIT},
      .v12 = {.driverID = model.driver, .shaderSignedZeroInfNanPreserveFloat32 = VK_TRUE},
      .v13 = {.minSubgroupSize = model.least,
              .maxSubgroupSize = model.most,
              .maxComputeWorkgroupSubgroups = model.subgroups,
              .requiredSubgroupSizeStages = model.takes_size ? compute : 0},
      .has_compute_queue = true};
}

TEST(VulkanAdapters, EachVendorIsAcceptedWithTheSubgroupSizeThatSuitsIt) {
  const struct {
    Model model;
    std::uint32_t lanes, group_threads;
    bool names_size, is_known;
  } cases[] = {
      {nvidia, 32, 1024, false, true}, {nvk, 32, 1024, false, false},
      {asahi, 32, 1024, false, false}, {molten, 32, 1024, false, false},
      {vega, 64, 1024, false, false},  {rdna, 32, 1024, true, false},
      {gen9, 8, 8 * 56, true, false},  {xe2, 16, 1024, true, false},
      {adreno, 64, 1024, true, false}, {narrow_lavapipe, 4, 1024, false, true},
  };
  for (const auto& [model, lanes, group_threads, names_size, is_known] : cases) {
    SCOPED_TRACE(model.name);
    const DeviceInfo info = assess(report_for(model));
    EXPECT_EQ(info.problem, "");
    EXPECT_EQ(info.limits.subgroup, lanes);
    EXPECT_EQ(info.limits.group_threads, group_threads);
    EXPECT_EQ(chooses_subgroup(report_for(model)), names_size);
    EXPECT_EQ(info.is_known, is_known);
  }
}

TEST(VulkanAdapters, SubgroupsGrowUntilTheLargestWorkgroupFits) {
  Report report = report_for(gen9);
  report.v13.maxComputeWorkgroupSubgroups = 24;
  EXPECT_EQ(assess(report).limits.subgroup, 16);
  report.v13.maxComputeWorkgroupSubgroups = 7;
  EXPECT_THAT(assess(report).problem, HasSubstr("workgroups of 256 threads (it has 224)"));
}

TEST(VulkanAdapters, ARefusalNamesWhatTheDeviceLacksAndNothingElse) {
  const std::pair<void (*)(Report&), std::string> cases[] = {
      {[](Report& it) { it.missing_features = {"shaderInt64"}; }, "shaderInt64"},
      {[](Report& it) { it.has_compute_queue = false; }, "a compute queue"},
      {[](Report& it) { it.v11.subgroupSupportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT; },
       "subgroup shuffles"},
      {[](Report& it) { it.v12.shaderSignedZeroInfNanPreserveFloat32 = VK_FALSE; },
       "exact infinities and NaNs (shaderSignedZeroInfNanPreserveFloat32)"},
      {[](Report& it) { it.v11.subgroupSize = 128; }, "subgroups of 4 to 64 lanes (it has 128)"},
      {[](Report& it) { it.v11.subgroupSize = 1; }, "subgroups of 4 to 64 lanes (it has 1)"},
      {[](Report& it) { it.v10.limits.maxComputeSharedMemorySize = 16384; },
       "32 KiB of shared memory (it has 16)"},
  };
  for (const auto& [spoil, lack] : cases) {
    Report report = report_for(vega);
    spoil(report);
    EXPECT_THAT(assess(report).problem, testing::StartsWith("it lacks " + lack + ";"));
  }
}

TEST(VulkanAdapters, AnOldDriverIsRefusedForItsVersion) {
  const DeviceInfo info = assess({.v10 = {.apiVersion = VK_API_VERSION_1_1, .deviceName = "Haswell"}});
  EXPECT_EQ(info.name, "Haswell");
  EXPECT_THAT(info.problem, AllOf(HasSubstr("Vulkan 1.1"), HasSubstr("newer driver")));
}

}  // namespace
}  // namespace dsp::vulkan
