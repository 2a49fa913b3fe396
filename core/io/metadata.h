// What a recording says of itself beyond its rate and its channel table. No stage needs it, and writers pass
// it on.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/io/recording.h"
#include "core/signal/faults.h"

namespace dsp {

/// The keys of a SpikeGLX header that stay true whatever is done to the samples.
inline constexpr std::array lasting_spikeglx_keys{
    "fileCreateTime",  "gateMode",   "trigMode",       "userNotes",     "syncSourceIdx", "syncSourcePeriod",
    "syncImInputSlot", "syncImChan", "syncImChanType", "syncImThresh",  "syncNiChan",    "syncNiChanType",
    "syncNiThresh",    "imProbeSN",  "imDatPrb_sn",    "imDatPrb_slot", "imDatPrb_port", "imDatPrb_dock",
    "imDatHs_pn",      "imDatHs_sn", "imDatBsc_pn",    "imDatBsc_sn"};

/// The files of a recording, as another program would read them.
struct RawFiles {
  /// All channels, as they are stored.
  Signal signal;
  SampleFormat format;
  std::vector<RawStretch> stretches;
};

/// A moment on the two clocks of the computer that received a live stream.
struct ClockTime {
  /// Since the start of 1970 in UTC, and on the monotonic clock, which is also LSL's.
  double unix_s = 0, monotonic_s = 0;

  [[nodiscard]] ClockTime after(double seconds) const { return {unix_s + seconds, monotonic_s + seconds}; }
};

struct Metadata {
  /// The time of frame 0 on the recorder's clock.
  std::optional<double> start_s;
  /// The time of frame 0, if the recording was made from a live stream.
  std::optional<ClockTime> clock;
  /// The samples that were made up, and the times that are of no use to a detector.
  std::vector<Fault> losses;
  /// Whether the signal has been high-passed, which SpikeInterface asks.
  bool is_filtered = false;
  /// SpikeInterface's channel ids, and the names of the same channels.
  std::vector<std::string> ids, names;
  bool has_integer_ids = false;
  /// Those of `lasting_spikeglx_keys` that the header has.
  std::map<std::string, std::string> spikeglx;
  /// The warnings of the runs that wrote the recording.
  std::vector<std::string> warnings;
  /// Null if there are none. No writer passes it on.
  std::shared_ptr<const RawFiles> raw_files;
  /// The files and folders that it is read from, for the history of what is made of it.
  std::vector<std::filesystem::path> files;

  /// The id of each channel, found by its name. Empty unless every channel has one of its own.
  [[nodiscard]] std::vector<std::string> ids_of(const ChannelTable& table) const;
  /// The time of a frame on the recorder's clock, or from frame 0 if that is unknown.
  [[nodiscard]] double time_s(std::int64_t frame, Rate rate) const {
    return start_s.value_or(0) + rate.seconds(frame);
  }
};

/// Fills in the metadata's `names`, and leaves out a start that is no time.
std::unique_ptr<Recording> with_metadata(std::unique_ptr<Recording> recording, Metadata metadata);
/// Adds to the `files` of the recording's metadata.
void add_files(Recording& recording, std::span<const std::filesystem::path> files);
/// The recording's metadata, with its `raw_files`.
std::shared_ptr<const Metadata> metadata_with_files(const Recording& recording);

}  // namespace dsp
