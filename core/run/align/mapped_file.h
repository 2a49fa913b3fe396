// Converts one input of gst-dsp-align to the target's clock, and writes the result.
#pragma once

#include "core/io/writer.h"
#include "core/run/align/aligner.h"

namespace dsp {

struct InputSettings {
  /// For a table, as for `map_table`.
  std::string columns;
  /// For a recording's own events, as for dspeventsrc.
  std::string select;
};

/// It is complete in memory, so that nothing is written unless all inputs can be converted.
struct MappedInput {
  std::size_t events = 0;
  /// Those of a table that were converted.
  std::vector<std::string> columns;
  const Alignment* alignment = nullptr;
  /// The input's own files, which no writer replaces while `claim` lives.
  std::vector<std::filesystem::path> files;
  std::shared_ptr<const void> claim;
  /// The context has the target's metadata.
  std::function<void(const WriterContext&)> write;
};

/// Throws if the output could not be written, but does not touch it.
MappedInput map_file(const std::filesystem::path& input, const Destination& output,
                     const SourceSettings& source, const InputSettings& settings, Aligner& aligner,
                     const Logger& logger);

}  // namespace dsp
