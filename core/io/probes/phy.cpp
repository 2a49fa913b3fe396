// An array of positions in µm, such as the channel_positions.npy of Phy. That one has a row for each channel
// that was sorted, and arrays beside it give their columns in the recording and their shanks.

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/io/file/parameter_file.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

/// Empty if the file does not exist.
std::vector<std::int32_t> numbers_beside(const std::filesystem::path& positions, const char* name,
                                         std::size_t rows, const std::string& label) {
  const std::filesystem::path path = positions.parent_path() / name;
  if (!exists_at(path)) return {};
  const std::vector<double> values = load_parameters("", path).values;
  const auto is_index = [](double value) {
    return value >= 0 && value < 0x1p31 && value == std::floor(value);
  };
  if (values.size() != rows || !std::ranges::all_of(values, is_index))
    fail(ErrorCode::format, "{} has {} rows, so {} must hold as many whole numbers from 0 on", label, rows,
         name);
  return {values.begin(), values.end()};
}

}  // namespace

Contacts read_positions_npy(const std::filesystem::path& path, const std::string& label) {
  const Array positions = load_parameters("probe-file", path);
  if (positions.shape.size() != 2 || positions.shape[1] < 2 || positions.shape[1] > 3) {
    fail(ErrorCode::format, "{} is {}, but needs a row of x and y for each contact", label,
         describe_shape(positions.shape));
  }
  const std::size_t rows = positions.shape[0], axes = positions.shape[1];
  Contacts contacts;
  std::vector<std::int32_t> channels, shanks;
  if (path.stem() == "channel_positions") {
    contacts.wiring_name = "channel_map.npy";
    channels = numbers_beside(path, "channel_map.npy", rows, label);
    shanks = numbers_beside(path, "channel_shanks.npy", rows, label);
    if (shanks.empty()) shanks = numbers_beside(path, "channel_groups.npy", rows, label);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const double* const at = &positions.values[row * axes];
    Contact& contact = contacts.all.emplace_back(Contact{.position = {at[0], at[1], axes > 2 ? at[2] : 0}});
    if (!channels.empty()) contact.channel = channels[row];
    if (!shanks.empty()) contact.group = shanks[row];
  }
  return contacts;
}

}  // namespace dsp
