#include "core/io/formats/phy/raw_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"

namespace dsp::phy {
namespace {

/// A Python string in ASCII, which reads the same in every locale. SpikeInterface rewrites parentheses in it.
std::string python_literal(const std::string& path) {
  const std::u32string points = code_points(path);
  const bool is_utf8 = utf8(points) == path;
  std::string text = "'";
  for (const std::uint32_t point : points) {
    if (point >= 0x80) {
      // Python keeps a byte of a file name that is no UTF-8 as a surrogate.
      text += fmt::format("\\U{:08x}", is_utf8 ? point : 0xDC00 + point);
    } else if (point < ' ' ||
               std::string_view("'\\(#\x7F").find(static_cast<char>(point)) != std::string::npos) {
      text += fmt::format("\\x{:02x}", point);
    } else {
      text += static_cast<char>(point);
    }
  }
  return text + "'";
}

}  // namespace

RawData::RawData(const RawFiles* files, const Signal& signal, const Channels& channels)
    : rate_(signal.rate), file_channels_(signal.channels()) {
  if (files && files->signal.rate == signal.rate && files->format != SampleFormat::s24 &&
      find_columns(files->signal.table, signal.table, channels) && find_rows(files->stretches)) {
    format_ = files->format;
    file_channels_ = files->signal.channels();
    header_bytes_ = files->stretches[0].header_bytes;
    return;
  }
  paths_.clear();
  shifts_.clear();
  columns_.clear();
  for (const Channels::Site& site : channels.sites) columns_.push_back(static_cast<std::int32_t>(site.input));
}

bool RawData::find_columns(const ChannelTable& stored, const ChannelTable& table, const Channels& channels) {
  const bool is_whole = std::ranges::equal(stored, table, {}, &Channel::name, &Channel::name);
  std::multimap<std::string_view, std::int32_t> by_name;
  for (std::int32_t column = 0; column < std::ssize(stored); ++column)
    by_name.emplace(stored[column].name, column);
  for (const Channels::Site& site : channels.sites) {
    const std::string& name = table[site.input].name;
    if (!is_whole && by_name.count(name) != 1) return false;
    columns_.push_back(is_whole ? static_cast<std::int32_t>(site.input) : by_name.find(name)->second);
  }
  return true;
}

bool RawData::find_rows(const std::vector<RawStretch>& stretches) {
  std::int64_t file_start = 0, file_end = 0;
  for (const RawStretch& stretch : stretches) {
    if (paths_.empty() || paths_.back() != stretch.path) {
      const std::string ending = std::filesystem::path(stretch.path).extension();
      const bool is_flat = ending == ".bin" || ending == ".dat" || ending == ".raw" || ending == ".mda";
      const bool stands_alone =
          (ending == ".npy" || ending == ".cbin") && stretches.back().path == stretches[0].path;
      if (!(is_flat || stands_alone) || stretch.header_bytes != stretches[0].header_bytes) return false;
      paths_.push_back(stretch.path);
      file_start = std::exchange(file_end, file_end + stretch.rows);
    }
    shifts_.push_back({stretch.frames.first, file_start + stretch.first_row - stretch.frames.first});
  }
  return !paths_.empty();
}

double RawData::gain_of(const Channel& channel) const {
  return traits(format_).is_float || channel.resolution == 0 ? 1 : channel.resolution;
}

std::int64_t RawData::row_of(std::int64_t frame) const {
  const auto after = std::ranges::upper_bound(shifts_, frame, {}, &Shift::first_frame);
  return after == shifts_.begin() ? frame : frame + std::prev(after)->shift;
}

std::string RawData::params_text() const {
  std::vector<std::string> literals;
  std::ranges::transform(paths_, std::back_inserter(literals), python_literal);
  const SampleTraits& sample = traits(format_);
  return fmt::format(
      "dat_path = {}\nn_channels_dat = {}\ndtype = '{}{}'\noffset = {}\nsample_rate = {:#}\nhp_filtered = "
      "False\n",
      literals.size() == 1 ? literals[0] : fmt::format("[{}]", fmt::join(literals, ", ")), file_channels_,
      sample.is_float    ? "float"
      : sample.is_signed ? "int"
                         : "uint",
      8 * sample.bytes, header_bytes_, rate_.hz());
}

}  // namespace dsp::phy
