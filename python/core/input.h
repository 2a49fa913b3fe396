// A recording as the input of a chain: a file that the core reads, samples that a Python function gives,
// or an array on the device.
#pragma once

#include "core/engine/consumer.h"
#include "core/run/opened_source.h"
#include "python/core/descriptions.h"

namespace dsp::python {

struct Input {
  /// Each run gets a reader of its own.
  std::function<OpenedSource(const SourceContext&)> open;
  /// For `Playback::breaks`.
  std::vector<std::int64_t> breaks;
  /// For the provenance of outputs.
  ElementSettings settings;

  /// This one serves slices, on any number of threads. An array on the device has none, and can only be
  /// played.
  std::shared_ptr<const Recording> recording;
  Selection selection;
  Messages messages;
};

void bind_input(nb::module_& module);

}  // namespace dsp::python
