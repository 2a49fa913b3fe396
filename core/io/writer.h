// Writes a stream of signal frames or of event records to a file whose type goes by its extension, and beside
// it a sidecar that says what the file holds and what made it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/base/logger.h"
#include "core/io/file/output_file.h"
#include "core/io/formats/event_layout.h"
#include "core/io/recording.h"
#include "core/signal/channel_table.h"

namespace dsp {

class Device;

/// The file exists from construction on. It is valid after every call, even one that throws, and without
/// `close`.
class Writer {
 public:
  virtual ~Writer() = default;
  /// Throws unless they are whole frames or records.
  void write(std::span<const std::byte> rows);
  virtual void close() = 0;

  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

 protected:
  explicit Writer(std::size_t row_bytes) : row_bytes_(row_bytes) {}
  /// At least one.
  virtual void write_rows(std::span<const std::byte> rows) = 0;

 private:
  std::size_t row_bytes_;
};

struct WriterContext {
  /// A JSON value that says what made the stream, or empty.
  std::string provenance;
  /// Its host threads compress. Without it, the calling thread does.
  Device* device = nullptr;
  Logger logger;
  /// Where the frames of a signal stood in their recording. The caller keeps it up to date.
  std::shared_ptr<const std::vector<FrameSpan>> runs = std::make_shared<std::vector<FrameSpan>>();
};

/// The sample format of such a file unless the user chooses one: int16 for a .bin, and else float32.
SampleFormat usual_format(const std::filesystem::path& path);
/// The table, in physical units, with the resolutions at which such a file stores its channels.
ChannelTable with_resolutions_for(const std::filesystem::path& path, ChannelTable table);

/// Throws unless `open_signal_writer` could write there. Touches nothing.
void check_signal_destination(const Destination& destination, SampleFormat format);
/// .bin, .dat, .npy, .wav or .zarr.
std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format, const WriterContext& context = {});

/// Throws unless `open_event_writer` could write there. Touches nothing.
void check_event_destination(const Destination& destination);
/// .npy of records, .sorting with that many units, or .csv, which is also what standard output gets.
std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          Rate rate, const WriterContext& context, std::size_t units = 0);

}  // namespace dsp
