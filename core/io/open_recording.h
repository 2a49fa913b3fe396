// Recognises the format of a recording and opens it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/logger.h"
#include "core/io/recording.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class SampleLayout {
  interleaved,  ///< Frame after frame.
  planar,       ///< Channel after channel.
};

struct OpenOptions {
  /// Which stream of the location. It may be empty where there is only one.
  std::string stream_name;
  /// Which files of a SpikeGLX run, as lists such as "0-2,5". Empty for all.
  std::string gates, triggers;
  std::filesystem::path probe_file;
  /// Whether frames that the recorder marks as lost repeat the last good one.
  bool fills_lost = true;
  /// If not, a header without its data file gives a recording that can be described but not read.
  bool needs_data = true;

  // These describe a file that does not state them. If the file does, its values win, with a warning.
  std::int32_t channels = 0;
  double rate_hz = 0;
  SampleFormat format = SampleFormat::s16;
  /// Microvolts per count; by default 1.
  std::optional<double> gain;
  /// The count that means 0; by default mid-range if unsigned.
  std::optional<double> zero;
  std::int64_t header_bytes = 0;
  SampleLayout layout = SampleLayout::interleaved;
};

struct FoundStream {
  /// The name that the property `stream-name` selects. Empty for formats that hold only one stream.
  std::string name;
  /// The file or folder that distinguishes it from other streams of the same name.
  std::filesystem::path place;
  /// Its header and data files. No writer may replace them while the stream is open.
  std::vector<std::filesystem::path> files;
  std::function<std::unique_ptr<Recording>(const OpenOptions&, const Logger&)> open;
  /// Whether the recorder has said that nothing more will come. Few formats can tell.
  std::function<bool()> is_closed = [] { return false; };
  /// Whether it is chosen over the other streams of its place if the user names none.
  bool is_main = false;
  /// The stream with only the gates and triggers that the options choose. Null in a format without them.
  std::function<FoundStream(const OpenOptions&)> with_triggers;
  /// Other streams of the same frames, such as the whole of which this is the first part. They are read only
  /// if the user names them.
  std::vector<FoundStream> unlisted;
};

/// The streams in a file, or in a folder and its subfolders. There is at least one, and their names are
/// unique.
std::vector<FoundStream> find_streams(const std::filesystem::path& location);

/// The stream called `name`, or else the only one whose name ends in `name`. If there is none, throws an
/// error that lists the streams.
const FoundStream& choose_stream(const std::vector<FoundStream>& streams,
                                 const std::filesystem::path& location, const std::string& name);

/// The files of `stream` that `open_stream` reads with these options.
FoundStream chosen_part(const FoundStream& stream, const OpenOptions& options);

std::unique_ptr<Recording> open_stream(const FoundStream& whole, const OpenOptions& options,
                                       const Logger& logger);

std::unique_ptr<Recording> open_recording(const std::filesystem::path& location, const OpenOptions& options,
                                          const Logger& logger);

}  // namespace dsp
