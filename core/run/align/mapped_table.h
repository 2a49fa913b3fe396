// Converts the times in a table or a list, and leaves all other text as it is.
#pragma once

#include "core/io/file/table_file.h"
#include "core/run/align/aligner.h"

namespace dsp {

struct MappedTable {
  /// The file's text with the new times.
  std::string text;
  /// The new times of the first column that was converted, in seconds. A missing one is NaN.
  std::vector<double> times_s;
  /// The headings of all such columns.
  std::vector<std::string> columns;
};

/// `columns` lists headings, or numbers from 1. If it is empty, the headings tell which columns hold times.
Table open_time_table(const InputFile& file, std::string_view columns);
MappedTable map_table(const Table& table, std::string_view columns, const InputClock& clock);

}  // namespace dsp
