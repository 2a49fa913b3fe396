// Writes signal frames or event records to a file, whose extension chooses the format. A sidecar beside it
// says what the file holds and what made it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "core/base/logger.h"
#include "core/io/events/event_layout.h"
#include "core/io/file/output_file.h"
#include "core/io/metadata.h"
#include "core/signal/channel_table.h"
#include "core/signal/losses.h"

namespace dsp {

class Device;
struct SortedUnits;

/// The constructor creates the file. The file is valid after every call, even one that throws, and even if
/// `close` is never called. Only a folder for Phy appears whole, in `close`, or not at all.
class Writer {
 public:
  virtual ~Writer() = default;
  /// Says which frames of the recording the next rows are, or lie in if they are events.
  virtual void announce(FrameSpan /*frames*/) {}
  /// Throws unless `rows` is a whole number of frames or records.
  void write(std::span<const std::byte> rows);
  virtual void close() = 0;

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

 protected:
  explicit Writer(std::size_t row_bytes) : row_bytes_(row_bytes) {}
  /// `rows` holds at least one whole row.
  virtual void write_rows(std::span<const std::byte> rows) = 0;

 private:
  std::size_t row_bytes_;
};

/// What a signal file holds in place of missing frames. The values are public as a GStreamer enumeration.
enum class Gaps { automatic, fill, skip };
/// The frame that an event file calls 0. The values are public as a GStreamer enumeration.
enum class CountFrom { recording, start };
/// The format of an event file. The values are public as a GStreamer enumeration.
enum class EventFile { automatic, csv, npy, sorting, phy };

/// What has happened in the run that makes a stream.
class RunReport {
 public:
  virtual ~RunReport() = default;
  /// Grows whenever `warnings` changes, and is quick to ask.
  [[nodiscard]] virtual std::size_t warning_count() const = 0;
  [[nodiscard]] virtual std::vector<std::string> warnings() const = 0;
  /// Whether the stream has come to its proper end.
  [[nodiscard]] virtual bool is_complete() const = 0;
};

/// What a sink learns of its stream while the file is open.
struct StreamNotes {
  /// Lists the losses among the faults.
  void add(const Faults& faults);
  /// Keeps them for the sidecar, up to a number that it can hold.
  void list(const std::vector<Fault>& spans);

  FaultSpans losses;
  /// The time of the first loss that found no room, until the user has been told.
  std::optional<double> full_from_s;
  /// The time of frame 0, in a live stream.
  std::optional<ClockTime> clock;
  /// Only if a stage has changed the rate.
  std::optional<Rate> source_rate;
};

struct WriterContext {
  /// A JSON value that says what made the stream, or empty.
  std::string provenance;
  /// Compression and metrics run on this device's host threads or, if it is null, on the calling thread.
  Device* device = nullptr;
  Logger logger;
  /// Without one, a file counts as complete once it is closed.
  std::shared_ptr<const RunReport> report;
  Metadata metadata;
  std::shared_ptr<StreamNotes> notes = std::make_shared<StreamNotes>();
  /// The recording's frame at which the stream starts.
  std::int64_t first_frame = 0;
  bool is_live = false;
  /// Whether the run also writes events whose frames are taken for rows of its signal files.
  bool has_row_events = false;
  /// What the sorter of the events has learned by now, or null.
  std::function<std::shared_ptr<const SortedUnits>()> sorted_units = [] { return nullptr; };
  /// The result of `history_of_run`, or empty.
  std::string history;
};

/// The default sample format for a file: int16 for .bin, and otherwise float32.
SampleFormat usual_format(const std::filesystem::path& path);
/// Takes a table in physical units, and sets each channel's resolution to the one that this kind of file will
/// store.
ChannelTable with_resolutions_for(const std::filesystem::path& path, ChannelTable table);

/// Throws unless `open_signal_writer` could write there. Touches nothing.
void check_signal_destination(const Destination& destination, SampleFormat format);
/// .bin, .dat, .npy, .wav or .zarr.
std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format, const WriterContext& context = {},
                                           Gaps gaps = Gaps::automatic);

/// `chosen`, unless that is `automatic` and the path's ending names a type. Standard output gets CSV.
EventFile event_file_type(const std::filesystem::path& path, EventFile chosen);
/// `start` for a sorting, whose frames SpikeInterface takes for rows of a recording, and otherwise
/// `recording`.
CountFrom usual_count(EventFile type);

/// Throws unless `open_event_writer` could write there. Touches nothing.
void check_event_destination(const Destination& destination, EventFile chosen = EventFile::automatic);
/// A sorting gets that many units.
std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          const Signal& signal, const WriterContext& context,
                                          std::size_t units = 0, CountFrom count = CountFrom::recording,
                                          EventFile chosen = EventFile::automatic);

}  // namespace dsp
