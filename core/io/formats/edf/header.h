// The header of EDF, EDF+ and BDF: fields of text with fixed widths. The records after it hold a block of
// each signal.
#pragma once

#include <map>

#include "core/io/file/input_file.h"
#include "core/signal/channel_table.h"

namespace dsp {

struct EdfSignal {
  /// With the header's own unit and scale.
  Channel channel;
  std::int64_t samples = 0;
  /// Where the signal starts within a record.
  std::uint64_t start = 0;
  bool has_no_range = false;
};

struct EdfHeader {
  SampleFormat format = SampleFormat::s16;
  std::uint64_t bytes = 0, record_bytes = 0;
  double record_s = 0, claimed_records = 0;
  /// Whether there may be pauses between records, whose times are then in the annotations.
  bool has_gaps = false;
  std::vector<EdfSignal> annotations;
  /// Keyed by samples per record. A file of annotations alone has none.
  std::map<std::int64_t, std::vector<EdfSignal>, std::greater<>> streams;
};

EdfHeader read_edf_header(const InputFile& file);

/// Text from the file, with a blank for each byte of 0.
std::string edf_text(const InputFile& file, std::uint64_t position, std::size_t bytes);
/// Throws, naming the field's `meaning`, unless it is a number.
double edf_number(std::string_view field, std::string_view meaning, const std::string& label);

}  // namespace dsp
