// The sidecar: a JSON file beside each output, with its channel table, its place on the time axis, and how it
// was made.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/base/logger.h"
#include "core/io/file/json.h"
#include "core/io/layouts/segments.h"
#include "core/io/metadata.h"
#include "core/signal/channel_table.h"
#include "core/signal/events.h"

namespace dsp {

struct Sidecar {
  /// Its gains and offsets apply to samples in `format`. For events, it is the signal that they refer to.
  Signal signal;
  SampleFormat format = SampleFormat::f32;
  /// The number of frames or events in the file. Unknown until it is closed.
  std::optional<std::int64_t> frames;
  /// Where the file's frames lie in the recording. Stored frames between two segments fill a gap. For events,
  /// these are the frames that were searched.
  std::vector<StoredSegment> segments;
  /// Whether the stream was written to its end.
  bool is_complete = false;
  /// Its warnings include those of the run that wrote this file.
  Metadata metadata;
  /// For writing: the faults that it lists, and the source's rate if that is another.
  std::vector<Fault> losses;
  std::optional<Rate> source_rate;
  /// For writing: the size of the closed file, and JSON texts that say what made it. Those may be empty.
  std::optional<std::uint64_t> bytes;
  std::string provenance, history;

  [[nodiscard]] std::size_t frame_bytes() const { return signal.channels() * traits(format).bytes; }
};

/// "out.dat.json" for "out.dat".
std::filesystem::path sidecar_path(const std::filesystem::path& data);

/// Whether `path` is a sidecar, of a signal or of events.
bool is_sidecar(const std::filesystem::path& path);
/// Whether `data` has a sidecar that describes a signal.
bool has_sidecar(const std::filesystem::path& data);

/// The sidecar of an event file or of a sorting's folder. Empty if it has none.
std::filesystem::path event_sidecar_of(const std::filesystem::path& output);
/// The sidecar of any output, be it beside or within it, or the one that `output` names. Throws if it is no
/// valid JSON.
std::optional<Json> sidecar_document_of(const std::filesystem::path& output);
/// Throws if it is of a later version.
void check_sidecar_version(const Json& document);

/// The content of a sidecar.
JsonValue signal_sidecar(const Sidecar& sidecar);
/// `first_frame` is the recording's frame that the file calls 0.
JsonValue event_sidecar(const Sidecar& sidecar, std::int64_t first_frame, const EventKind& kind);

/// A signal's last segment ends where the file does, and has no end here. Of events, it reads neither the
/// number nor the segments. Throws if it is damaged, or of a later version.
Sidecar read_sidecar(const Json& document);

/// The signal in the sidecar of a file that also has its own header. Nothing if there is no sidecar. Nothing,
/// with a warning, if its channel count, format or length differs from the header's, since it is then of
/// another file.
std::optional<Signal> signal_beside(const std::filesystem::path& data, std::size_t channels,
                                    SampleFormat format, std::uint64_t frames, const Logger& logger);

/// Warns if `data` is an output of ours, of a signal or of events, that was not written to its end.
void warn_if_cut_short(const std::filesystem::path& data, const Logger& logger);

/// "electrode", "analog" or "digital".
std::string_view kind_name(ChannelKind kind);
/// A channel's JSON members from "name" to "usable", which sidecars and gst-dsp-info share.
JsonObject channel_members(const Channel& channel);

}  // namespace dsp
