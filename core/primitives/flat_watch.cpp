#include "core/primitives/flat_watch.h"

#include "core/device/transfers.h"
#include "core/signal/channel_choice.h"

namespace dsp {

FlatWatch::FlatWatch(const OpContext& context)
    : context_(context), reducer_(context.stream), frames_left_(context.input.rate.frames(10)) {
  for (const std::size_t channel : channels_where(context.input.table, &Channel::is_active))
    suspects_.push_back({channel});
  electrodes_ = suspects_.size();
}

void FlatWatch::look_at(const Block& block, Output& output) {
  if (suspects_.empty() || frames_left_ <= 0) return;
  const Reducer::Pair extremes = reducer_.pairs(block, {1, 0, 0}, 1, block.frames(), kernels::reduce_range);
  const auto minima = download(context_.stream, extremes.first),
             maxima = download(context_.stream, extremes.second);
  for (Suspect& suspect : suspects_) {
    suspect.minimum = std::min(suspect.minimum, minima[suspect.channel]);
    suspect.maximum = std::max(suspect.maximum, maxima[suspect.channel]);
  }
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    return !is_flat(context_.input.table[suspect.channel], suspect.maximum - suspect.minimum);
  });
  if (suspects_.size() == electrodes_) return;
  frames_left_ -= static_cast<std::int64_t>(block.frames());
  if (std::exchange(told_, suspects_.size()) == suspects_.size()) return;
  Names names = *context_.entered_flat;
  for (const Suspect& suspect : suspects_) names.insert(context_.input.table[suspect.channel].name);
  output.tell_flat(names);
}

}  // namespace dsp
