#include "core/io/selection.h"

#include <algorithm>
#include <optional>

#include "core/error.h"

namespace dsp {
namespace {

std::optional<ChannelKind> kind_named(std::string_view name) {
  if (name == "electrodes") return ChannelKind::electrode;
  if (name == "analog") return ChannelKind::analog;
  if (name == "digital") return ChannelKind::digital;
  return std::nullopt;
}

std::vector<std::size_t> chosen_channels(const ChannelTable& table, std::string_view select) {
  if (select.find_first_of("0123456789") != std::string_view::npos) {
    return parse_channel_list("select", select, table.size());
  }
  const auto kind = kind_named(select);
  if (!kind && select != "all") {
    fail(Fault::settings, "select={} is not electrodes, analog, digital, all or a list such as 0-95,100",
         select);
  }
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (!kind || table[index].kind == kind) chosen.push_back(index);
  }
  if (chosen.empty()) {
    fail(Fault::settings, "select={} matches none of the recording's {} channels; try select=all", select,
         table.size());
  }
  return chosen;
}

}  // namespace

Selection::Selection(const Signal& stored, std::string_view select)
    : signal_{stored.rate, {}}, stored_channels_(stored.channels()) {
  for (const std::size_t index : chosen_channels(stored.table, select)) {
    signal_.table.push_back(stored.table[index]);
    if (runs_.empty() || runs_.back().first + runs_.back().count != index) runs_.push_back({index, 0});
    ++runs_.back().count;
  }
}

void Selection::gather(std::span<const std::byte> stored, std::size_t sample_bytes, std::byte* to) const {
  for (std::size_t frame = 0; frame < stored.size(); frame += stored_channels_ * sample_bytes) {
    for (const Run& run : runs_) {
      to = std::copy_n(&stored[frame + run.first * sample_bytes], run.count * sample_bytes, to);
    }
  }
}

}  // namespace dsp
