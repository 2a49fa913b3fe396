#include "core/primitives/flat_watch.h"

#include "core/device/transfers.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/calibration_filter.h"

namespace dsp {

FlatWatch::FlatWatch(const Setup& setup)
    : setup_(setup), summaries_(setup.stream), frames_left_(setup.input.rate.frames(10)) {
  for (const std::size_t channel : channels_where(setup.input.table, &Channel::is_active))
    suspects_.push_back({channel});
  electrodes_ = suspects_.size();
}

void FlatWatch::look_at(const Block& block, Output& output) {
  if (suspects_.empty() || frames_left_ <= 0) return;
  const Summaries::Pair extremes =
      summaries_.pairs(block, {1, 0, 0}, 1, block.frames(), kernels::summary_range);
  const auto least = download(setup_.stream, extremes.first), most = download(setup_.stream, extremes.second);
  for (Suspect& suspect : suspects_) {
    suspect.least = std::min(suspect.least, least[suspect.channel]);
    suspect.most = std::max(suspect.most, most[suspect.channel]);
  }
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    return !is_flat(setup_.input.table[suspect.channel], suspect.most - suspect.least);
  });
  if (suspects_.size() == electrodes_) return;
  frames_left_ -= static_cast<std::int64_t>(block.frames());
  if (std::exchange(told_, suspects_.size()) == suspects_.size()) return;
  Names names = *setup_.entered_flat;
  for (const Suspect& suspect : suspects_) names.insert(setup_.input.table[suspect.channel].name);
  output.tell_flat(names);
}

}  // namespace dsp
