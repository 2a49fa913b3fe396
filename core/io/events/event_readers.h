// The reader of each format's events. `read_events` chooses among them, and puts what they find in order.
#pragma once

#include "core/io/events/marker_lists.h"
#include "core/io/open_recording.h"

namespace dsp {

/// The value of `select` that takes the spikes of a NEV file in place of its markers.
inline constexpr std::string_view nev_spikes_choice = "spikes";

struct EventInput {
  /// That of the signal, or else the query's.
  [[nodiscard]] Rate rate() const;
  /// The frame at a time on the recorder's clock. Without a signal, that clock's 0 is frame 0.
  [[nodiscard]] std::int64_t frame_at(double time_s) const;
  /// The markers as events at `rate`, for which the signal's frames were searched.
  [[nodiscard]] RecordedEvents pack(MarkerLists lists) const;
  /// The channels that the query selects: by default, the usable ones.
  [[nodiscard]] std::vector<std::size_t> selected(const ChannelTable& lists) const;
  /// Throws unless the query has a rate. It is for a file that counts frames without saying how fast.
  void require_rate() const;

  const EventQuery& query;
  const Logger& logger;
  /// "location=run.vhdr", for messages.
  std::string label;
  /// The location, or if that is a folder of recordings, the first file of the chosen stream.
  std::filesystem::path file;
  /// The streams that `file` belongs to, and the name among them of the one whose frames count.
  std::vector<FoundStream> streams;
  std::string stream_name;
  /// That stream. Null if there is none.
  std::shared_ptr<const Recording> signal;
};

RecordedEvents read_blackrock_events(const EventInput& input);
RecordedEvents read_brainvision_markers(const EventInput& input);
RecordedEvents read_edf_annotations(const EventInput& input);
RecordedEvents read_event_table(const EventInput& input);
RecordedEvents read_neuralynx_events(const EventInput& input);
RecordedEvents read_open_ephys_events(const EventInput& input);
RecordedEvents read_phy_spikes(const EventInput& input);
RecordedEvents read_xdf_markers(const EventInput& input);
/// Nothing unless the file or folder is laid out as dspeventsink writes it.
std::optional<RecordedEvents> read_written_events(const EventInput& input);

// Each gives the signals that belong to a file of events, which may be none.
std::vector<FoundStream> signals_of_blackrock(const std::filesystem::path& file);
std::vector<FoundStream> signals_of_brainvision(const std::filesystem::path& file);
std::vector<FoundStream> signals_of_edf(const std::filesystem::path& file);
std::vector<FoundStream> signals_of_neuralynx(const std::filesystem::path& file);
std::vector<FoundStream> signals_of_open_ephys(const std::filesystem::path& file);
std::vector<FoundStream> signals_of_xdf(const std::filesystem::path& file);

/// Gives events that count from the sidecar's first frame all that the sidecar says of them.
void apply_event_sidecar(const EventInput& input, const std::filesystem::path& sidecar,
                         RecordedEvents& recorded);

}  // namespace dsp
