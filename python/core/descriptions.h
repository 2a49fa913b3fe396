// Turns options, stages and stream formats into Python's values, and back.
#pragma once

#include "core/device/device.h"
#include "core/run/provenance.h"
#include "python/core/calls.h"

namespace dsp::python {

/// From a dictionary of numbers, texts as bytes, and arrays of float64. Throws if an item suits no option.
OptionValues values_from(std::span<const Option> options, const nb::dict& given);

/// From a list of (stage, name, options).
std::vector<StageSpec> stages_from(const nb::list& steps);

/// An open device, with the options that chose it.
struct Context {
  explicit Context(const nb::dict& options);

  ElementSettings settings;
  std::shared_ptr<Device> device;
  Stream* stream;
  bool is_strict;
  double bridge_s;
};

void bind_descriptions(nb::module_& module);

}  // namespace dsp::python
