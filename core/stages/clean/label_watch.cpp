#include "core/stages/clean/label_watch.h"

#include <algorithm>
#include <cmath>

#include "core/device/transfers.h"

namespace dsp {
namespace {

/// A piece lasts a second, within these limits. It is short because a live stream waits while it is judged.
constexpr std::int64_t shortest_judged = FeatureMeter::fewest_frames, longest_judged = 2048;
constexpr int votes_for_a_label = 3;
/// One piece is enough if the density has risen this much, and the running mean of the steps keeps within
/// that ratio. Such a channel would raise the noise of all others through a reference.
constexpr double sudden_density_ratio = 10, steady_ratio = 2;
/// The time constant of the running mean of the steps.
constexpr std::size_t step_frames = 64;
/// A channel has recovered once that mean is beyond its range in a bad piece by this factor.
constexpr double step_ratio = 1.6;
/// At the start of a segment, labels begin this much earlier, so that no stage takes them for a change.
constexpr double lead_s = 0.1;

double with_step(double mean, float from, float to) {
  return mean + (std::abs(to - from) - mean) / step_frames;
}

bool is_faulty(Label label) { return label == Label::dead || label == Label::noisy; }

}  // namespace

bool ChannelTraits::is_unlike(const ChannelTraits& bad, Label label) const {
  constexpr double density_ratio = 3, slope_change = 0.75;
  return std::max(density, bad.density) > density_ratio * std::min(density, bad.density) ||
         (label == Label::dead && slope > bad.slope + slope_change);
}

LabelWatch::LabelWatch(const OpContext& context, FeatureMeter& meter, const LabelThresholds& thresholds)
    : context_(context),
      meter_(meter),
      thresholds_(thresholds),
      piece_frames_(std::clamp(context.input.rate.frames(1), shortest_judged, longest_judged)),
      period_frames_(std::max<std::size_t>(piece_frames_, context.input.rate.frames(Fault::reminder_s))),
      piece_(context.stream, context.input.channels()),
      tracks_(context.input.channels()) {
  piece_.reserve(piece_frames_);
  // Of so many short pieces, some would pass a threshold by chance where the channels share little.
  thresholds_.slope_errors = 3;
  thresholds_.density_ratio = 2;
}

void LabelWatch::start_with(const std::vector<std::size_t>& channels, const JudgedPiece& judged,
                            const Block& piece) {
  if (channels.empty()) return;
  const std::vector<float> samples = download(context_.stream, piece.samples);
  for (const std::size_t channel : channels) {
    const Evidence evidence = evidence_of(channel, judged, samples);
    tracks_[channel] = {judged.labels[channel], evidence, evidence.last};
  }
}

LabelWatch::Evidence LabelWatch::evidence_of(std::size_t channel, const JudgedPiece& judged,
                                             std::span<const float> samples) const {
  const std::size_t channels = tracks_.size();
  double mean = 0;
  for (std::size_t index = channel + channels; index < samples.size(); index += channels)
    mean += std::abs(samples[index] - samples[index - channels]);
  mean *= static_cast<double>(channels) / static_cast<double>(samples.size() - channels);
  Evidence evidence{ChannelTraits::of(judged, channel), mean, mean, mean};
  for (std::size_t index = channel + channels; index < samples.size(); index += channels) {
    evidence.last = with_step(evidence.last, samples[index - channels], samples[index]);
    evidence.low = std::min(evidence.low, evidence.last);
    evidence.high = std::max(evidence.high, evidence.last);
  }
  return evidence;
}

bool LabelWatch::has_recovered(std::size_t channel, Label label, const Evidence& evidence,
                               double mean_step) const {
  if (label == Label::noisy) return step_ratio * mean_step < evidence.low;
  // A channel that is all but flat still moves by a count now and then.
  const double stray = 0.1 * std::abs(context_.input.table[channel].resolution);
  return label == Label::dead && mean_step > step_ratio * evidence.high + stray;
}

LabelWatch::News LabelWatch::push(const Block& block) {
  const Rate rate = context_.input.rate;
  News news{{tracks_.size()}};
  if (!std::exchange(is_in_segment_, true)) {
    // Naming the good channels too tells the stages downstream that labels may change.
    const double time_s = rate.seconds(block.first_frame);
    for (std::int32_t channel = 0; channel < std::ssize(tracks_); ++channel) {
      if (tracks_[channel].label == Label::good)
        news.faults.list.push_back({Fault::Kind::good, channel, time_s, time_s});
    }
    remind(time_s - lead_s, block.first_frame, news);
  }
  for (Block rest = block; !rest.empty();) {
    const std::size_t start = period_frames_ - piece_frames_;
    const Block part =
        rest.first(std::min(rest.frames(), (phase_ < start ? start : period_frames_) - phase_));
    follow_steps(part, news);
    if (phase_ >= start) piece_.append(part);
    rest = rest.after(part.frames());
    phase_ = (phase_ + part.frames()) % period_frames_;
    if (phase_ > 0) continue;
    judge(part.end_frame(), news);
    piece_.clear();
    remind(rate.seconds(part.end_frame()), part.end_frame(), news);
  }
  return news;
}

void LabelWatch::end_segment() {
  is_in_segment_ = false;
  for (Track& track : tracks_) track.sample.reset();
}

void LabelWatch::follow_steps(const Block& part, News& news) {
  if (std::ranges::none_of(tracks_, is_faulty, &Track::label)) return;
  const std::vector<float> samples = download(context_.stream, part.samples);
  std::vector<std::pair<std::int64_t, std::size_t>> recoveries;
  for (std::size_t channel = 0; channel < tracks_.size(); ++channel) {
    Track& track = tracks_[channel];
    if (!is_faulty(track.label)) continue;
    for (std::size_t frame = 0; frame < part.frames(); ++frame) {
      const float sample = samples[frame * part.channels + channel];
      if (track.sample) track.mean_step = with_step(track.mean_step, *track.sample, sample);
      track.sample = sample;
      if (!has_recovered(channel, track.label, track.evidence, track.mean_step)) continue;
      recoveries.emplace_back(part.first_frame + static_cast<std::int64_t>(frame), channel);
      break;
    }
  }
  std::ranges::sort(recoveries);
  for (const auto& [frame, channel] : recoveries) {
    tracks_[channel].votes = 0;
    relabel(channel, Label::good, frame, news);
  }
}

void LabelWatch::judge(std::int64_t frame, News& news) {
  JudgedPiece judged{meter_.measure(piece_.all())};
  judged.labels = label_channels(context_.input, judged.features, thresholds_);
  std::size_t active = 0, good = 0, faulty = 0;
  for (std::size_t channel = 0; channel < tracks_.size(); ++channel) {
    if (!context_.input.table[channel].is_active()) continue;
    ++active;
    good += judged.labels[channel] == Label::good ? 1 : 0;
    faulty += is_faulty(judged.labels[channel]) ? 1 : 0;
  }
  // What strikes most channels at once, such as saturation or more noise, says nothing about any of them.
  const bool gives_labels = good > 0 && 2 * faulty <= active;
  std::vector<float> samples;
  for (std::size_t channel = 0; channel < tracks_.size(); ++channel) {
    Track& track = tracks_[channel];
    const Label label = judged.labels[channel];
    if (label != Label::good && !gives_labels) continue;
    if (std::exchange(track.candidate, label) != label) track.votes = 0;
    track.votes = std::min(track.votes + 1, votes_for_a_label);
    const bool is_elected = track.votes == votes_for_a_label;
    if (label == Label::good) {
      track.good_density = judged.features.densities[channel];
      if (is_elected || ChannelTraits::of(judged, channel).is_unlike(track.evidence.traits, track.label))
        relabel(channel, label, frame, news);
      continue;
    }
    if (samples.empty()) samples = download(context_.stream, piece_.all().samples);
    // The channel may have been sound for a part of the first or the last of three pieces, but not between.
    const Evidence middle = std::exchange(track.latest, evidence_of(channel, judged, samples));
    const bool is_sudden = label == Label::noisy && track.label == Label::good &&
                           track.latest.traits.density > sudden_density_ratio * track.good_density &&
                           track.latest.high < steady_ratio * track.latest.low;
    if (!is_sudden && (!is_elected || has_recovered(channel, label, middle, track.latest.last))) continue;
    track.evidence = is_sudden ? track.latest : middle;
    track.mean_step = track.latest.last;
    track.sample = samples[samples.size() - tracks_.size() + channel];
    relabel(channel, label, frame, news);
  }
}

void LabelWatch::relabel(std::size_t channel, Label label, std::int64_t frame, News& news) {
  const Label before = tracks_[channel].label;
  if (before == label) return;
  if (news.changes.empty() || news.changes.back().first != frame) {
    std::vector<Label> labels;
    for (const Track& track : tracks_) labels.push_back(track.label);
    news.changes.emplace_back(frame, std::move(labels));
  }
  news.changes.back().second[channel] = tracks_[channel].label = label;
  const double time_s = context_.input.rate.seconds(frame);
  if (before != Label::good)
    news.faults.list.push_back({Fault::Kind::good, static_cast<std::int32_t>(channel), time_s, time_s});
}

void LabelWatch::remind(double first_s, std::int64_t frame, News& news) const {
  const double last_s = context_.input.rate.seconds(frame + 2 * static_cast<std::int64_t>(period_frames_));
  for (std::int32_t channel = 0; channel < std::ssize(tracks_); ++channel) {
    const Label label = tracks_[channel].label;
    if (label == Label::good) continue;
    news.faults.list.push_back(
        {label == Label::outside ? Fault::Kind::outside : Fault::Kind::bad, channel, first_s, last_s});
  }
}

}  // namespace dsp
