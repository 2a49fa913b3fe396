// The JSON file beside each of our outputs: what made it and, for a signal, its channel table.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/base/logger.h"
#include "core/io/file/json.h"
#include "core/io/recording.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct Sidecar {
  /// Its gains and offsets apply to samples in `format`.
  Signal signal;
  SampleFormat format = SampleFormat::f32;
  /// Unknown until the file is finished.
  std::optional<std::int64_t> frames;

  [[nodiscard]] std::size_t frame_bytes() const { return signal.channels() * traits(format).bytes; }
};

/// "out.dat.json" for "out.dat".
std::filesystem::path sidecar_path(const std::filesystem::path& data);

/// Whether the file is there and is one of ours, beside a signal or beside events.
bool is_sidecar(const std::filesystem::path& path);
/// Whether one of ours lies beside the file and describes a signal.
bool has_sidecar(const std::filesystem::path& data);

/// `provenance` is a JSON value, or empty.
JsonValue signal_sidecar(const Sidecar& sidecar, std::span<const FrameSpan> runs,
                         const std::string& provenance);
JsonValue event_sidecar(Rate rate, const std::string& provenance);

/// Throws if it is damaged, or of a later version.
Sidecar read_sidecar(const Json& document);

/// For a file with a header of its own: the signal of its sidecar. Nothing if there is none or, with a
/// warning, if the file has since been replaced by one of another shape.
std::optional<Signal> signal_beside(const std::filesystem::path& data, std::size_t channels,
                                    SampleFormat format, const Logger& logger);

/// "electrode", "analog" or "digital".
std::string_view kind_name(ChannelKind kind);
/// The members from "name" to "usable" of a JSON object.
JsonObject channel_members(const Channel& channel);

}  // namespace dsp
