#include "core/run/device_options.h"

namespace dsp {

OptionTable<DeviceSettings> device_options() {
  using Settings = DeviceSettings;
  Choices backends{"Backend", {{Backend::automatic, "auto", ""}}};
  for (const Backend backend : real_backends())
    backends.values.emplace_back(backend, name_of(backend).data(), "");
  return {
      choice("backend", &Settings::backend, backends,
             "Kind of processor to compute on. With auto, it is the one named by the environment variable "
             "GST_DSP_BACKEND, or else the first that works of CUDA, HIP, a Vulkan GPU and the CPU")
          .changeable(When::null),
      number("device", &Settings::index, {0, 1023},
             "Which of the back end's devices to use, counted from 0. gst-dsp-probe lists them")
          .changeable(When::null),
      number("stream", &Settings::stream, {0, 255},
             "Which of the device's work queues to use, like a CUDA stream. Work in different queues can "
             "run at the same time")
          .changeable(When::null),
      number("threads", &Settings::threads, {0, 4096},
             "Number of CPU threads to use. 0 means one for each core")
          .changeable(When::null),
      flag("strict", &Settings::is_strict,
           "Whether lost or altered data, such as missing frames or clipped samples, is an error instead "
           "of a "
           "warning. It applies to every dsp element of the pipeline")
          .changeable(When::null),
      number("bridge", &Settings::bridge_s, {0, 1},
             "Longest loss of frames that is filled with a straight line, so that filters, windows and bins "
             "go on, in seconds. A longer loss is a gap, and with 0 every loss is. It applies to every dsp "
             "element of the pipeline")
          .changeable(When::null),
  };
}

}  // namespace dsp
