#include "core/stages/clean/bad_channels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

constexpr std::size_t voting_pieces = 10, voting_frames = 10000;

bool has_labels(const BadChannels::Settings& settings) {
  return !(settings.bad + settings.outside + settings.labels_file).empty();
}

}  // namespace

BadChannels::BadChannels(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, has_labels(settings), Screening::only_flat),
      thresholds_(settings),
      labels_(input().channels()) {
  if (!has_labels(settings)) {
    meter_.emplace(context);
    return;
  }
  if (!settings.labels_file.empty()) {
    for (std::size_t channel = 0;
         const double label : load_channel_values("labels-file", settings.labels_file, labels_.size())) {
      if (label < 0 || label > 3 || label != std::floor(label))
        fail(ErrorCode::settings,
             "labels-file={} holds {}, but a label is 0 (good), 1 (dead), 2 (noisy) or 3 (outside)",
             settings.labels_file, label);
      labels_[channel++] = static_cast<Label>(static_cast<int>(label));
    }
  }
  for (const std::size_t channel : choose_channels("outside", settings.outside, input().table))
    labels_[channel] = Label::outside;
  for (const std::size_t channel : choose_channels("bad", settings.bad, input().table))
    labels_[channel] = Label::dead;
  mark();
}

bool BadChannels::learn(const Block& frames) {
  if (frames.frames() < FeatureMeter::fewest_frames) {
    context().logger.warn(
        fmt::format("{} frames are too few to judge channels, so none is marked", frames.frames()));
    return false;
  }
  const std::size_t length = std::min(voting_frames, frames.frames()),
                    pieces = length < frames.frames() ? voting_pieces : 1;
  std::vector<std::array<int, 4>> votes(labels_.size());
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const ChannelFeatures features =
        meter_->measure(frames.part((frames.frames() - length) * piece / (voting_pieces - 1), length));
    for (std::size_t channel = 0; const Label label : label_channels(input(), features, thresholds_))
      ++votes[channel++].at(static_cast<std::size_t>(label));
  }
  std::ranges::transform(votes, labels_.begin(), [](const auto& counts) {
    return static_cast<Label>(std::ranges::max_element(counts) - counts.begin());
  });
  meter_.reset();
  mark();
  has_news_ = true;
  return true;
}

void BadChannels::mark() {
  std::array<std::vector<std::string_view>, 4> names;
  for (std::size_t index = 0; Channel & channel : declared_output().table) {
    const Label label = labels_[index++];
    if (label == Label::good) continue;
    channel.usable = false;
    channel.is_outside = label == Label::outside;
    names.at(static_cast<std::size_t>(label)).push_back(channel.name);
  }
  if (std::ranges::none_of(output().table, &Channel::is_active)) {
    fail(ErrorCode::settings,
         "every electrode is bad ({} dead, {} noisy, {} outside); check the recording and its gain, or raise "
         "density-above",
         names[1].size(), names[2].size(), names[3].size());
  }
  context().logger.inform(fmt::format("dead: [{}]; noisy: [{}]; outside the brain: [{}]",
                                      fmt::join(names[1], ","), fmt::join(names[2], ","),
                                      fmt::join(names[3], ",")));
  context().logger.report({0, 0, learned().values});
}

Array BadChannels::learned() const {
  Array labels{{labels_.size()}};
  for (const Label label : labels_) labels.values.push_back(static_cast<int>(label));
  return labels;
}

void BadChannels::apply(const Block& block, Output& output) {
  if (std::exchange(has_news_, false)) output.tell_table(this->output().table);
  output.put(block);
}

}  // namespace dsp
