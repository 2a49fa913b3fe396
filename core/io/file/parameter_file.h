// What elements load and save besides signals: matrices, taps, noise levels, times and names.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/array.h"
#include "core/base/logger.h"
#include "core/design/spatial/sparse_matrix.h"
#include "core/io/file/output_file.h"
#include "core/signal/channel_table.h"

namespace dsp {

/// Reads finite real numbers from .npy, or from text as rows by columns. `property` names the file in errors.
Array load_parameters(std::string_view property, const std::filesystem::path& path);

/// The same for a file or an array in memory.
Array load_parameters(std::string_view property, const ArraySource& source);

/// A matrix whose columns stand for channels. If a header names them, they are put in the order of
/// `channels`. So are the rows of a square matrix, if its index names them.
Array load_channel_matrix(std::string_view property, const ArraySource& source, const ChannelTable& channels);

/// One row or column, or a row for each of `channels`. From a table with several columns it takes the one
/// that is named after the property, or is headed "value". The caller checks the shape.
Array load_list(std::string_view property, const ArraySource& source, const ChannelTable& channels = {});

/// One number for each channel, from a list as above. Where the table names the channels, their order there
/// does not matter. Throws, with both shapes, if it has another length.
std::vector<double> load_channel_values(std::string_view property, const ArraySource& source,
                                        const ChannelTable& channels);

/// One number for each channel, from the list in `property` or the file in `property`-file; one number alone
/// serves all. Empty if neither is set.
std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const ArraySource& source, const ChannelTable& channels);

/// Times in seconds, from a list or from a table's column of times or frames. Frames count at the rate in the
/// file's sidecar, or else at `rate`.
std::vector<double> load_times(std::string_view property, const ArraySource& source, Rate rate,
                               const Logger& logger);

/// The names in a list, or in a table's column "name". `count` is the number expected.
std::vector<std::string> parse_names(std::string label, std::string text, std::size_t count);

/// The weights, without the constants.
Array dense_parameters(const SparseMatrix& matrix, std::size_t columns);

/// Writes float64 .npy, whole or not at all.
void save_parameters(const Destination& destination, const Array& parameters);

}  // namespace dsp
