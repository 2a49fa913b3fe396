// Writes a stream of signal frames or of event records to a file whose type goes by its extension.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/io/event_layout.h"
#include "core/io/output_file.h"
#include "core/notices.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// The file exists from construction on. It is valid after every call, even one that throws, and without
/// `close`.
class Writer {
 public:
  virtual ~Writer() = default;
  /// Throws unless they are whole frames or records.
  void write(std::span<const std::byte> rows);
  virtual void close() = 0;

 protected:
  explicit Writer(std::size_t row_bytes) : row_bytes_(row_bytes) {}
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
  /// At least one.
  virtual void write_rows(std::span<const std::byte> rows) = 0;

 private:
  std::size_t row_bytes_;
};

/// Throws unless `open_signal_writer` could write there. Touches nothing.
void check_signal_destination(const Destination& destination, SampleFormat format);
/// .npy, frames by channels.
std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format);

/// Throws unless `open_event_writer` could write there. Touches nothing.
void check_event_destination(const Destination& destination);
/// .npy of records, or .csv, which is also what standard output gets.
std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          Rate rate, const Notices& notices);

}  // namespace dsp
