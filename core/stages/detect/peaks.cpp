#include "core/stages/detect/peaks.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {
namespace {

/// One thread may walk all of it.
constexpr std::int64_t widest_peak_window = 131072;

}  // namespace

Peaks::Peaks(const OpContext& context, const Settings& settings)
    : DetectorOp(context),
      distance_(-input().rate.whole_frames(-settings.distance_s * (1 - 1e-12))),
      horizon_(input().rate.frames(settings.window_s) / 2),
      step_(std::max({distance_, horizon_ / 4, std::int64_t{1}})),
      min_prominence_(static_cast<float>(settings.prominence.value_or(0))),
      min_width_(static_cast<float>(settings.width_s.value_or(0) * input().rate.hz())),
      kernel_(device(), kernels::peaks),
      tracks_(input().channels()) {
  if (horizon_ < 1 || horizon_ > widest_peak_window / 2)
    fail(ErrorCode::settings, "window={} is outside the limit of 2 to {} frames ({:.3g} s)",
         settings.window_s, widest_peak_window, input().rate.seconds(widest_peak_window));
  if (distance_ > horizon_)
    fail(ErrorCode::settings, "distance={} is more than half of window={}; widen that", settings.distance_s,
         settings.window_s);

  if (std::ranges::none_of(input().table, [](const Channel& channel) {
        return channel.usable && channel.kind != ChannelKind::digital;
      }))
    context.logger.warn("no channel is a usable electrode or analog, so there are no events");

  // A peak that is too small still keeps others away, so the device must list it.
  const bool is_spaced = distance_ > 2;
  arguments_ = {.channels = word(input().channels()),
                .plateau = word(std::max<std::int64_t>(horizon_ / 4, 1)),
                .halo = word(settings.prominence || settings.width_s ? horizon_ : 0),
                .prominence = is_spaced ? 0 : min_prominence_,
                .width = is_spaced ? 0 : min_width_};
  const Halo halo{std::max(arguments_.halo, 1U),
                  std::max(arguments_.halo + arguments_.plateau / 2, arguments_.plateau + 1)};
  plan({halo, is_spaced ? static_cast<std::size_t>(horizon_ + step_ - 1) : 0, 1, kernels::peak_words, 1},
       fmt::format("window={}", settings.window_s));
  update(settings);
}

void Peaks::update(const Settings& settings) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const auto height_of = [&](std::size_t /*row*/, std::size_t index) {
    const Channel& channel = input().table[index];
    return channel.usable && channel.kind != ChannelKind::digital ? settings.height.value_or(-endless)
                                                                  : endless;
  };
  rewrite(stream(), channel_tables(1, input().channels(), height_of), heights_);
}

void Peaks::list_candidates(const Block& window, const Block& inner, bool /*opens_run*/,
                            const Buffer<std::uint32_t>& list) {
  Launch launch(stream());
  arguments_.x = launch.in(window.samples);
  arguments_.heights = launch.in(heights_);
  arguments_.found = launch.out(list);
  arguments_.first = word((inner.first_frame - window.first_frame) * window.channels);
  arguments_.count = word(inner.samples.size());
  launch.run(kernel_, arguments_, Grid::flat(arguments_.count).costing(16));
}

void Peaks::forget_segment() {
  tracks_.assign(input().channels(), {});
  next_turn_.reset();
}

void Peaks::keep(const Peak& peak) {
  if (arguments_.halo == 0) return fire(peak.event);
  if (peak.prominence >= min_prominence_ && peak.width_frames >= min_width_)
    fire(peak.event, peak.prominence, static_cast<float>(peak.width_frames / input().rate.hz()));
}

void Peaks::thin_out(Track& track, std::int64_t known, std::int64_t settled) {
  std::deque<Peak>& peaks = track.undecided;
  const auto frame_of = [&](std::size_t index) { return peaks[index].event.frame; };
  while (!peaks.empty() && track.last_kept && frame_of(0) - *track.last_kept < distance_) peaks.pop_front();
  if (peaks.empty() || frame_of(0) >= settled) return;

  std::vector<std::pair<float, std::size_t>> by_height;
  for (std::size_t index = 0; index < peaks.size() && frame_of(index) < known; ++index)
    by_height.emplace_back(peaks[index].event.amplitude, index);
  std::ranges::sort(by_height, std::greater{});
  std::vector<bool> is_out(by_height.size());
  for (const auto& [height, index] : by_height) {
    if (is_out[index]) continue;
    for (std::size_t end = index; end > 0 && frame_of(index) - frame_of(end - 1) < distance_; --end)
      is_out[end - 1] = true;
    for (std::size_t other = index + 1;
         other < is_out.size() && frame_of(other) - frame_of(index) < distance_; ++other)
      is_out[other] = true;
  }
  for (std::size_t index = 0; !peaks.empty() && frame_of(0) < settled; ++index, peaks.pop_front()) {
    if (is_out[index]) continue;
    track.last_kept = frame_of(0);
    keep(peaks.front());
  }
}

std::int64_t Peaks::select_events(const Events& candidates, bool ends_segment) {
  const bool is_spaced = distance_ > 2;
  for (std::size_t index = 0; index < candidates.records.size(); ++index) {
    std::array<float, kernels::peak_words> more{};
    std::memcpy(more.data(), &candidates.more[index * sizeof more], sizeof more);
    const Peak peak{candidates.records[index], more[0], more[1]};
    is_spaced ? tracks_[peak.event.channel].undecided.push_back(peak) : keep(peak);
  }
  if (!is_spaced) return candidates.end_frame;

  if (!next_turn_) next_turn_ = (candidates.first_frame / step_ + 1) * step_;
  for (; *next_turn_ <= candidates.end_frame; *next_turn_ += step_) {
    for (Track& track : tracks_) thin_out(track, *next_turn_, *next_turn_ - horizon_);
  }
  if (ends_segment) {
    for (Track& track : tracks_) thin_out(track, candidates.end_frame, candidates.end_frame);
  }
  return *next_turn_ - step_ - horizon_;
}

}  // namespace dsp
