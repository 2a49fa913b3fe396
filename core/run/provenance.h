// Describes a run without GStreamer as the pipeline that would do the same, for the sidecars of its outputs.
#pragma once

#include "core/engine/launch_line.h"

namespace dsp {

/// What the user has set of one element's options.
struct ElementSettings {
  std::string factory;
  std::vector<Option> options;
  OptionValues values = OptionValues(options.size());

  /// Returns whether there is such an option. Throws if the text does not suit it.
  bool set_if_known(std::string_view option, std::string_view text);
};

/// For `WriterContext::provenance`. An array that was given in memory shows as "(array)".
std::string provenance_of(const std::vector<ElementSettings>& elements);

}  // namespace dsp
