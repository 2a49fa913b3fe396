// dspbadchannels: finds dead, noisy and out-of-brain electrodes, and marks them unusable. It matches IBL's
// `detect_bad_channels`.
//
// It labels up to ten pieces, spread evenly over the calibration, and each channel gets its most frequent
// label. But a label in the channel table holds for the whole stream, so a channel that was clearly sound for
// a time keeps none. If the input cannot be replayed, nothing says what will hold. The table then stays as it
// is, and `LabelWatch` sends the labels along for as long as they apply.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/design/spatial/ibl_cleaning.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/clean/label_watch.h"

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

  [[nodiscard]] std::any model() const override {
    return watch_ ? std::vector<Label>(labels_.size()) : labels_;
  }

 private:
  bool learn(const Block& frames) override;
  void adopt(const std::any& model) override;
  [[nodiscard]] Replay::Pieces pieces_of(double recorded_s) const override;
  [[nodiscard]] Array learned() const override;
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& /*output*/) override { forget_segment(); }
  void forget_segment() override;
  void start_watch(const std::vector<JudgedPiece>& judged, const std::vector<Block>& pieces);
  /// Puts `labels_` into the channel table, unless they are watched, and reports them.
  void mark();
  void report(const std::vector<Label>& labels, std::int64_t frame);

  LabelThresholds thresholds_;
  LearningSettings learning_;
  std::optional<FeatureMeter> meter_;
  std::optional<LabelWatch> watch_;
  /// Those of the calibration.
  std::vector<Label> labels_;
  /// The channels that a warning has named for a label of the watch.
  std::vector<bool> is_named_;
  bool has_news_ = false;
};

constexpr std::size_t voting_pieces = 10, voting_frames = 10000;

bool has_labels(const BadChannels::Settings& settings) {
  return !(settings.bad.empty() && settings.outside.empty() && settings.labels_file.empty());
}

/// Whether the channel is good in some piece, and there unlike most pieces in which it has `label`.
bool was_sound_for_a_time(const std::vector<JudgedPiece>& pieces, std::size_t channel, Label label) {
  return std::ranges::any_of(pieces, [&](const JudgedPiece& sound) {
    if (sound.labels[channel] != Label::good) return false;
    const auto is_unlike = [&](const JudgedPiece& bad) {
      return bad.labels[channel] == label &&
             ChannelTraits::of(sound, channel).is_unlike(ChannelTraits::of(bad, channel), label);
    };
    const auto has_label = [&](const JudgedPiece& piece) { return piece.labels[channel] == label; };
    return 2 * std::ranges::count_if(pieces, is_unlike) > std::ranges::count_if(pieces, has_label);
  });
}

BadChannels::BadChannels(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, has_labels(settings), Screening::only_flat),
      thresholds_(settings),
      learning_(settings),
      labels_(input().channels()),
      is_named_(input().channels()) {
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
                    count = length < frames.frames() ? voting_pieces : 1;
  std::vector<Block> pieces;
  std::vector<JudgedPiece> judged;
  for (std::size_t piece = 0; piece < count; ++piece) {
    pieces.push_back(frames.part((frames.frames() - length) * piece / (voting_pieces - 1), length));
    const ChannelFeatures features = meter_->measure(pieces.back());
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
  const bool is_watched = !learning_.calibration_s && !learning_.replay(context());
  if (!spared.empty() && !is_watched) {
    context().logger.warn(
        fmt::format("[{}] are dead or noisy for most of the time but sound for some, and so stay usable",
                    fmt::join(spared, ",")));
  }
  if (is_watched &&
      std::ranges::none_of(channels_where(input().table, &Channel::is_active),
                           [&](std::size_t channel) { return labels_[channel] == Label::good; })) {
    context().logger.warn(
        "every electrode is bad at the start, so none is left out; check the recording and its gain, or "
        "raise "
        "density-above");
    std::ranges::fill(labels_, Label::good);
  }
  if (is_watched) start_watch(judged, pieces);
  if (!is_watched) meter_.reset();
  mark();
  has_news_ = !watch_;
  return true;
}

void BadChannels::start_watch(const std::vector<JudgedPiece>& judged, const std::vector<Block>& pieces) {
  // Each channel starts from the middle one of the pieces that gave it its label.
  std::vector<std::vector<std::size_t>> channels_of(judged.size());
  for (std::size_t channel = 0; channel < labels_.size(); ++channel) {
    if (labels_[channel] == Label::good) continue;
    std::vector<std::size_t> agreeing;
    for (std::size_t piece = 0; piece < judged.size(); ++piece) {
      if (judged[piece].labels[channel] == labels_[channel]) agreeing.push_back(piece);
    }
    channels_of[agreeing[agreeing.size() / 2]].push_back(channel);
  }
  watch_.emplace(context(), *meter_, thresholds_);
  for (std::size_t piece = 0; piece < judged.size(); ++piece)
    watch_->start_with(channels_of[piece], judged[piece], pieces[piece]);
}

void BadChannels::mark() {
  ChannelTable table = input().table;
  for (std::size_t index = 0; Channel & channel : table) {
    const Label label = labels_[index++];
    if (label == Label::good) continue;
    channel.usable = false;
    channel.is_outside = label == Label::outside;
  }
  if (std::ranges::none_of(table, &Channel::is_active)) {
    fail(ErrorCode::settings,
         "every electrode is bad ({} dead, {} noisy, {} outside); check the recording and its gain, or raise "
         "density-above",
         std::ranges::count(labels_, Label::dead), std::ranges::count(labels_, Label::noisy),
         std::ranges::count(labels_, Label::outside));
  }
  if (!watch_) declared_output().table = std::move(table);
  report(labels_, 0);
}

void BadChannels::report(const std::vector<Label>& labels, std::int64_t frame) {
  std::array<std::vector<std::string_view>, 4> names;
  std::vector<std::string_view> fresh;
  Report measured{frame, input().rate.seconds(frame)};
  for (std::size_t channel = 0; const Label label : labels) {
    const std::string& name = input().table[channel].name;
    names.at(static_cast<std::size_t>(label)).push_back(name);
    measured.values.push_back(static_cast<int>(label));
    if (watch_ && label != Label::good && !is_named_[channel]) {
      is_named_[channel] = true;
      fresh.push_back(name);
    }
    ++channel;
  }
  if (!fresh.empty()) {
    context().logger.warn(fmt::format(
        "[{}] are bad at {:.3f} s, and are left out until they recover; set calibration to mark the channels "
        "that are bad at the start as unusable for the whole stream",
        fmt::join(fresh, ","), measured.time_s));
  }
  context().logger.inform(fmt::format("{}dead: [{}]; noisy: [{}]; outside the brain: [{}]",
                                      frame == 0 ? "" : fmt::format("from {:.3f} s on, ", measured.time_s),
                                      fmt::join(names[1], ","), fmt::join(names[2], ","),
                                      fmt::join(names[3], ",")));
  context().logger.report(measured);
}

Array BadChannels::learned() const {
  Array labels{{labels_.size()}};
  for (const Label label : labels_) labels.values.push_back(static_cast<int>(label));
  return labels;
}

void BadChannels::apply(const Block& block, Output& output) {
  if (std::exchange(has_news_, false)) output.tell_table(this->output().table);
  for (const Block& part :
       watch_ ? context().losses->sound_parts(block, input().rate) : std::vector<Block>()) {
    const LabelWatch::News news = watch_->push(part);
    for (const auto& [frame, labels] : news.changes) report(labels, frame);
    if (!news.faults.list.empty()) output.note(news.faults);
  }
  output.put(block);
}

void BadChannels::forget_segment() {
  if (watch_) watch_->end_segment();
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
