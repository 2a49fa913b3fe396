// Says in the sidecars of a run's outputs how they were made. A run without GStreamer is described as the
// pipeline that would do the same.
#pragma once

#include <filesystem>
#include <map>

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

/// For `WriterContext::history`: a run of `command` that begins now and reads these files and folders,
/// followed by their own histories. Paths that repeat or do not exist are passed over, and so are sidecars.
std::string history_of_run(const std::string& command, const std::vector<std::filesystem::path>& inputs,
                           const Logger& logger);
/// The same for a line of elements. It adds the files that their options name to those of the recording.
std::string history_of_run(const std::vector<ElementSettings>& elements,
                           std::vector<std::filesystem::path> inputs, const Logger& logger);

/// Whether an option of this name gives a file of parameters to read, such as a matrix or a probe file.
bool names_parameter_file(std::string_view option);

/// Some of an element's properties, by name.
using TextProperties = std::map<std::string, std::string>;
/// The files that those make the element read: parameters, a sorter's model, and events.
std::vector<std::filesystem::path> inputs_named_by(const TextProperties& properties);
/// Whether `inputs_named_by` needs that property.
bool bears_on_inputs(std::string_view option);
/// The location, and the files beside it that are read with its events, such as the .nev of an .ns5.
std::vector<std::filesystem::path> files_of_events(const std::filesystem::path& location,
                                                   const std::string& stream_name);

}  // namespace dsp
