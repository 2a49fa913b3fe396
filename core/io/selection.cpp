#include "core/io/selection.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

std::vector<std::size_t> chosen_channels(const ChannelTable& table, std::string_view select) {
  std::vector<std::size_t> chosen = choose_channels("select", select, table);
  if (chosen.empty()) {
    fail(ErrorCode::settings, "select={} matches none of the recording's {} channels; try select=all{}",
         select, table.size(),
         select == "electrodes" ? ", and name any that are electrodes in dspchannels electrodes=" : "");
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

std::vector<Fault> Selection::chosen(const std::vector<Fault>& stored) const {
  std::vector<Fault> faults;
  for (const Fault& fault : stored) {
    if (fault.channel == Fault::all_channels) faults.push_back(fault);
    for (std::size_t place = 0; const auto [first, count] : runs_) {
      if (std::cmp_greater_equal(fault.channel, first) && std::cmp_less(fault.channel, first + count))
        faults.emplace_back(fault).channel = static_cast<std::int32_t>(place + fault.channel - first);
      place += count;
    }
  }
  return faults;
}

void Selection::gather(std::span<const std::byte> stored, std::size_t sample_bytes, std::byte* to) const {
  for (std::size_t frame = 0; frame < stored.size(); frame += stored_channels_ * sample_bytes) {
    for (const Run& run : runs_) {
      to = std::copy_n(&stored[frame + run.first * sample_bytes], run.count * sample_bytes, to);
    }
  }
}

}  // namespace dsp
