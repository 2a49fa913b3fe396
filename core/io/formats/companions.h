// Companion files: the small files that describe an output, such as its sidecar or its SpikeGLX .meta.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/io/writer.h"

namespace dsp {

struct Companion {
  Destination destination;
  /// The file's content. `rows` is unknown until the output is closed. An empty result means that no file is
  /// written.
  std::function<std::string(std::optional<std::int64_t> rows)> text;
};

/// A destination at `path` with the same rules for overwriting as `output`.
Destination beside(const Destination& output, const std::filesystem::path& path);
/// Where the sidecar of `output` goes. An old sidecar of ours may always be replaced, since it only describes
/// that output.
Destination sidecar_destination(const Destination& output);
/// Throws unless it could be written. A file there that is no sidecar is never replaced.
void check_sidecar_destination(const Destination& output);

/// Writes a file atomically: it appears whole or not at all.
void write_text(const Destination& destination, std::string_view text);

/// Wraps the writer that `open` makes. The caller has checked that the companions may be replaced. They are
/// written before the first row, before later rows if the result of `changes` has changed, and at the end.
/// After a crash they still describe the data, but give no length.
std::unique_ptr<Writer> with_companions(const Destination& output, std::vector<Companion> companions,
                                        std::function<std::size_t()> changes,
                                        const std::function<std::unique_ptr<Writer>()>& open);

}  // namespace dsp
