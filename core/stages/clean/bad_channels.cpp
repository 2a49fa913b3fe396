// dspbadchannels: finds dead, noisy and out-of-brain electrodes, and marks them unusable. It matches IBL's
// `detect_bad_channels`.
//
// It labels up to ten pieces, spread evenly over the calibration, and each channel gets its most frequent
// label. But a label holds for the whole stream, so a channel that was clearly sound for a time keeps none.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/design/spatial/ibl_cleaning.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/clean/channel_features.h"

namespace dsp {
namespace {

class BadChannels final : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings, LabelThresholds {
    /// If any of these three is set, the calibration is skipped.
    std::string bad, outside;
    ArraySource labels_file;
  };

  BadChannels(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::any model() const override { return labels_; }

 private:
  bool learn(const Block& frames) override;
  void adopt(const std::any& model) override;
  [[nodiscard]] Replay::Pieces pieces_of(double recorded_s) const override;
  [[nodiscard]] Array learned() const override;
  void apply(const Block& block, Output& output) override;
  void mark();

  LabelThresholds thresholds_;
  std::optional<FeatureMeter> meter_;
  std::vector<Label> labels_;
  bool has_news_ = false;
};

constexpr std::size_t voting_pieces = 10, voting_frames = 10000;

bool has_labels(const BadChannels::Settings& settings) {
  return !(settings.bad.empty() && settings.outside.empty() && settings.labels_file.empty());
}

struct JudgedPiece {
  ChannelFeatures features;
  std::vector<Label> labels;
};

/// Whether the channel is good in some piece, and there unlike most pieces in which it has `label`. A channel
/// near a threshold changes its label by chance, but not its features.
bool was_sound_for_a_time(const std::vector<JudgedPiece>& pieces, std::size_t channel, Label label) {
  constexpr double density_ratio = 3, slope_change = 0.75;
  return std::ranges::any_of(pieces, [&](const JudgedPiece& sound) {
    if (sound.labels[channel] != Label::good) return false;
    const auto is_unlike = [&](const JudgedPiece& bad) {
      const auto [low, high] =
          std::minmax(sound.features.densities[channel], bad.features.densities[channel]);
      return bad.labels[channel] == label &&
             (high > density_ratio * low ||
              (label == Label::dead &&
               sound.features.slopes[channel] > bad.features.slopes[channel] + slope_change));
    };
    const auto has_label = [&](const JudgedPiece& piece) { return piece.labels[channel] == label; };
    return 2 * std::ranges::count_if(pieces, is_unlike) > std::ranges::count_if(pieces, has_label);
  });
}

BadChannels::BadChannels(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, has_labels(settings), Screening::only_flat),
      thresholds_(settings),
      labels_(input().channels()) {
  if (!has_labels(settings)) {
    if (learns()) meter_.emplace(context);
    return;
  }
  if (!settings.labels_file.empty()) {
    for (std::size_t channel = 0;
         const double label : load_channel_values("labels-file", settings.labels_file, input().table)) {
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

Replay::Pieces BadChannels::pieces_of(double /*recorded_s*/) const {
  const std::size_t count = std::clamp<std::size_t>(
      limits::held_bytes / 4 / sizeof(float) / input().channels() / voting_frames, 1, voting_pieces);
  return {count, input().rate.seconds(voting_frames)};
}

void BadChannels::adopt(const std::any& model) {
  labels_ = std::any_cast<const std::vector<Label>&>(model);
  if (std::ranges::count(labels_, Label::good) == std::ssize(labels_)) return;
  mark();
  has_news_ = true;
}

bool BadChannels::learn(const Block& frames) {
  if (frames.frames() < FeatureMeter::fewest_frames) {
    context().logger.warn(
        fmt::format("{} frames are too few to judge channels, so none is marked", frames.frames()));
    return false;
  }
  const std::size_t length = std::min(voting_frames, frames.frames()),
                    pieces = length < frames.frames() ? voting_pieces : 1;
  std::vector<JudgedPiece> judged;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const ChannelFeatures features =
        meter_->measure(frames.part((frames.frames() - length) * piece / (voting_pieces - 1), length));
    judged.push_back({features, label_channels(input(), features, thresholds_)});
  }
  std::vector<std::string_view> spared;
  for (std::size_t channel = 0; channel < labels_.size(); ++channel) {
    std::array<int, 4> votes{};
    for (const JudgedPiece& piece : judged) ++votes.at(static_cast<std::size_t>(piece.labels[channel]));
    const auto label = static_cast<Label>(std::ranges::max_element(votes) - votes.begin());
    const bool is_spared =
        (label == Label::dead || label == Label::noisy) && was_sound_for_a_time(judged, channel, label);
    if (is_spared) spared.push_back(input().table[channel].name);
    labels_[channel] = is_spared ? Label::good : label;
  }
  if (!spared.empty()) {
    context().logger.warn(
        fmt::format("[{}] are dead or noisy for most of the time but sound for some, and so stay usable",
                    fmt::join(spared, ",")));
  }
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

OptionTable<BadChannels::Settings> bad_channels_options() {
  using Settings = BadChannels::Settings;
  return join(
      {
          text("bad", &Settings::bad,
               "Channels to mark as bad, such as 3,17-19. Setting it turns all automatic detection off"),
          text("outside", &Settings::outside,
               "Channels to mark as outside the brain, such as 370-383. Setting it turns all "
               "automatic detection off"),
          array("labels-file", &Settings::labels_file,
                "A .npy or text file with one label for each channel, to use instead of calibrating: 0 good, "
                "1 dead, 2 noisy, 3 outside the brain"),
          number("dead-below", &Settings::dead_below, {-1e6, 1e6},
                 "Threshold for dead channels. Each channel is regressed on the median of all channels. "
                 "It is dead if its coefficient, minus the median coefficient of the 11 sites around "
                 "it, is below this"),
          number("noisy-above", &Settings::noisy_above, {-1e6, 1e6},
                 "Threshold for noisy channels. Each channel is regressed on the median of all channels. "
                 "It is noisy if its coefficient, minus the median coefficient of the 11 sites around "
                 "it, is above this"),
          number(
              "density-above", &Settings::density_above, {0, 1e30},
              "A channel is also noisy if its mean power density above 0.4 times the sampling rate exceeds "
              "this, in square microvolts per Hz. 0 means 0.02, or 1.4 for sampling rates up to 2600 Hz"),
          number("outside-below", &Settings::outside_below, {-1e6, 1e6},
                 "Threshold for channels outside the brain. Each high-passed channel is regressed on the "
                 "median of all channels. From the top of a shank down, channels are outside for as long as "
                 "the median coefficient of the 11 sites around them is below this"),
      },
      calibration_options<Settings>("A .npy file in which to save the labels, for later use as labels-file",
                                    "Whether to leave flat or saturated stretches out of the calibration. A "
                                    "warning says how much was left out. Artefacts are kept"));
}

Stage<BadChannels> describe_bad_channels() {
  return {{.name = "dspbadchannels",
           .title = "Bad channels",
           .category = StageSummary::Category::analyzer,
           .summary = "Finds electrodes that are dead, noisy or outside the brain by IBL's method, marks "
                      "them unusable and reports them. Give it the unfiltered signal",
           .examples = {{"calibration=0.03 density-above=1000 outside-below=-9"}}},
          bad_channels_options()};
}

const Registration<describe_bad_channels> bad_channels_registration;

}  // namespace
}  // namespace dsp
