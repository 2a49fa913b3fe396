// The small files that describe an output, such as its sidecar.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/io/writer.h"

namespace dsp {

struct Companion {
  Destination destination;
  /// The rows are unknown until the output is closed. An empty text means that there is no such file.
  std::function<std::string(std::optional<std::int64_t> rows)> text;
};

/// Another file of the same element, under the same rules.
Destination beside(const Destination& output, const std::filesystem::path& path);
/// A sidecar of ours only describes its output, so it may be replaced whenever that may.
Destination sidecar_destination(const Destination& output);

/// Appears whole or not at all.
void write_text(const Destination& destination, std::string_view text);

/// Writes the companions before the first row, and again at the end if that changes them. So after a crash
/// they describe the rows that are there, and claim no length.
std::unique_ptr<Writer> with_companions(const Destination& output, std::vector<Companion> companions,
                                        const std::function<std::unique_ptr<Writer>()>& open);

}  // namespace dsp
