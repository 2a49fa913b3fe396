// The sidecar: a JSON file beside each output, with the pipeline that made it and, for a signal, its channel
// table.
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

/// Whether `path` is a sidecar, of a signal or of events.
bool is_sidecar(const std::filesystem::path& path);
/// Whether `data` has a sidecar that describes a signal.
bool has_sidecar(const std::filesystem::path& data);

/// The content of a sidecar. `runs` are the signal's segments. `provenance` is JSON text, or empty.
JsonValue signal_sidecar(const Sidecar& sidecar, std::span<const FrameSpan> runs,
                         const std::string& provenance);
JsonValue event_sidecar(Rate rate, const std::string& provenance);

/// Throws if it is damaged, or of a later version.
Sidecar read_sidecar(const Json& document);

/// The signal in the sidecar of a file that also has its own header. Nothing if there is no sidecar. Nothing,
/// with a warning, if its channel count or format differs from the file's.
std::optional<Signal> signal_beside(const std::filesystem::path& data, std::size_t channels,
                                    SampleFormat format, const Logger& logger);

/// "electrode", "analog" or "digital".
std::string_view kind_name(ChannelKind kind);
/// A channel's JSON members from "name" to "usable", which sidecars and gst-dsp-info share.
JsonObject channel_members(const Channel& channel);

}  // namespace dsp
