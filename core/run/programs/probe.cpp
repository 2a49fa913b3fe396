// gst-dsp-probe: lists each back end's devices with their limits and speeds, or says why there is none.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/device/measure.h"
#include "core/run/check/choose_device.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

using Description = nlohmann::ordered_json;

constexpr std::string_view probe_usage =
    R"(usage: gst-dsp-probe [--check | --no-measure] [--json] [BACKEND...]

Lists the devices of the named back ends (cpu, cuda, vulkan, hip), or of all, and measures how fast each moves data.

  --check       run every kernel on each device, compare the results with the CPU's, and print a report;
                the exit status is 1 if a device fails, or if a named back end has none to check
  --json        print JSON
  --no-measure  only list; no device is opened
)";

struct ProbeOptions {
  bool is_json = false, measures = true, checks = false, wants_help = false;
  std::vector<Backend> backends;
};

ProbeOptions parse(Arguments arguments) {
  ProbeOptions options;
  for (const std::string_view word : arguments) {
    if (word == "--json") {
      options.is_json = true;
    } else if (word == "--check") {
      options.checks = true;
    } else if (word == "--no-measure") {
      options.measures = false;
    } else if (word == "--help" || word == "-h") {
      options.wants_help = true;
    } else if (const auto backend = backend_named(word); backend && backend != Backend::automatic) {
      options.backends.push_back(*backend);
    } else {
      fail(ErrorCode::settings, "{} is neither an option nor a back end\n\n{}", word, probe_usage);
    }
  }
  if (options.checks && !options.measures)
    fail(ErrorCode::settings, "--check must open the devices, so it cannot go with --no-measure");
  if (options.backends.empty() && !options.checks) options.backends = real_backends();
  return options;
}

Description describe(const DeviceInfo& info, bool measures) {
  const DeviceLimits& limits = info.limits;
  Description device{{"device", info.index},
                     {"name", info.name},
                     {"driver", info.driver},
                     {"software", info.is_software},
                     {"limits",
                      {{"memory_bytes", limits.memory_bytes},
                       {"allocation_bytes", limits.allocation_bytes},
                       {"lanes", limits.subgroup},
                       {"group_threads", limits.group_threads},
                       {"groups", {limits.groups_x, limits.groups_y}},
                       {"shared_bytes", limits.shared_bytes}}}};
  if (!info.problem.empty()) device["problem"] = info.problem;
  if (!measures || !info.problem.empty()) return device;
  // One device that cannot be opened must not hide the others.
  try {
    const DeviceSpeed speed = measure_speed(*open_device({info.backend, info.index}));
    device["speed"] = {{"bytes", speed.bytes},
                       {"copy_bytes_per_s", speed.copy_bytes_per_s},
                       {"upload_bytes_per_s", speed.upload_bytes_per_s},
                       {"download_bytes_per_s", speed.download_bytes_per_s},
                       {"launch_s", speed.launch_s}};
  } catch (const Error& error) {
    device["problem"] = error.what();
  }
  return device;
}

void print_device(const std::string& backend, const Description& device) {
  const auto in = [](const Description& number, double unit) { return number.get<double>() / unit; };
  fmt::print("backend={} device={}: {}{}\n", backend, device["device"].get<int>(),
             device["name"].get<std::string>(), device["software"].get<bool>() ? ", in software" : "");
  const Description& limits = device["limits"];
  if (const std::string driver = device["driver"]; !driver.empty()) fmt::print("  driver    {}\n", driver);
  fmt::print("  memory    {:.1f} GiB, at most {:.1f} GiB in one piece\n", in(limits["memory_bytes"], 0x1p30),
             in(limits["allocation_bytes"], 0x1p30));
  fmt::print("  lanes     {} in step\n", limits["lanes"].get<int>());
  if (limits["group_threads"] != 1) {
    fmt::print("  groups    {} x {}, of {} threads with {:.0f} KiB shared\n", limits["groups"][0].dump(),
               limits["groups"][1].dump(), limits["group_threads"].dump(), in(limits["shared_bytes"], 1024));
  }
  if (device.contains("problem")) fmt::print("  unusable  {}\n", device["problem"].get<std::string>());
  if (!device.contains("speed")) return;
  const Description& speed = device["speed"];
  fmt::print("  copy      {:.1f} GB/s, read plus written, over {:.0f} MiB\n",
             in(speed["copy_bytes_per_s"], 1e9), in(speed["bytes"], 0x1p20));
  fmt::print("  upload    {:.1f} GB/s\n  download  {:.1f} GB/s\n  launch    {:.1f} µs\n",
             in(speed["upload_bytes_per_s"], 1e9), in(speed["download_bytes_per_s"], 1e9),
             in(speed["launch_s"], 1e-6));
}

void list_devices(const ProbeOptions& options) {
  Description backends = Description::array();
  for (const Backend backend : options.backends) {
    const BackendSurvey found = survey(backend);
    const std::string name(name_of(backend));
    Description entry{{"backend", name}, {"devices", Description::array()}};
    if (found.devices.empty()) {
      entry["problem"] = found.problem;
      if (!options.is_json) fmt::print("backend={} is not available: {}\n", name, found.problem);
    }
    for (const DeviceInfo& info : found.devices) {
      entry["devices"].push_back(describe(info, options.measures));
      if (!options.is_json) print_device(name, entry["devices"].back());
    }
    backends.push_back(std::move(entry));
  }
  const std::string_view chosen = name_of(expected_device().backend);
  if (options.is_json) {
    const Description report{{"backends", backends}, {"auto", chosen}};
    fmt::print("{}\n", report.dump(2, ' ', false, Description::error_handler_t::replace));
  } else {
    fmt::print("backend=auto is {}\n", chosen);
  }
}

}  // namespace

int probe(Arguments arguments) {
  try {
    const ProbeOptions options = parse(arguments);
    if (options.wants_help) {
      fmt::print("{}", probe_usage);
    } else if (options.checks) {
      return check_devices(options.backends, options.is_json) ? 0 : 1;
    } else {
      list_devices(options);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gst-dsp-probe: %s\n", error.what());
    return 1;
  }
  return 0;
}

}  // namespace dsp::programs
