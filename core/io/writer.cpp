#include "core/io/writer.h"

#include "core/error.h"
#include "core/io/writers/csv_writer.h"
#include "core/io/writers/npy_writer.h"

namespace dsp {

void Writer::write(std::span<const std::byte> rows) {
  if (rows.size() % row_bytes_ != 0) {
    fail(Fault::format,
         "a buffer of {} bytes does not hold whole records of {}; check the fields of its caps", rows.size(),
         row_bytes_);
  }
  if (!rows.empty()) write_rows(rows);
}

void check_signal_destination(const Destination& destination, SampleFormat format) {
  const std::string label = file_label(destination.property, destination.path);
  if (extension_of(destination.path) != ".npy") fail(Fault::settings, "{} must end in .npy", label);
  if (!NpyType::of(format)) {
    fail(Fault::settings, "format={} has no type in NumPy; choose S32LE or F32LE", traits(format).name);
  }
  destination.check();
}

std::unique_ptr<Writer> open_signal_writer(const Destination& destination, const Signal& stored,
                                           SampleFormat format) {
  check_signal_destination(destination, format);
  return std::make_unique<NpyWriter>(destination, *NpyType::of(format), stored.channels());
}

void check_event_destination(const Destination& destination) {
  const std::string label = file_label(destination.property, destination.path);
  const std::string extension = extension_of(destination.path);
  if (!destination.is_standard_output() && extension != ".csv" && extension != ".npy") {
    fail(Fault::settings, "{} must end in .csv, .npy or .sorting, or be - for standard output", label);
  }
  destination.check();
}

std::unique_ptr<Writer> open_event_writer(const Destination& destination, const EventLayout& layout,
                                          Rate rate, const Notices& notices) {
  check_event_destination(destination);
  if (extension_of(destination.path) == ".npy") return std::make_unique<NpyWriter>(destination, layout);
  return std::make_unique<CsvWriter>(destination, layout, rate, notices);
}

}  // namespace dsp
