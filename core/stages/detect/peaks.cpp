// dsppeaks: finds the local maxima of each channel. It matches scipy.signal.find_peaks, with `window` as
// `wlen`.
//
// A kernel lists the peaks and measures them, and the host enforces `distance`. SciPy does that from the
// highest peak down, so in a series of ever higher peaks the first can depend on any later one. A stream
// cannot wait for that. The rule is therefore applied at fixed frames, and its verdict on a peak is final
// once the peak is half a window old.
#include <algorithm>
#include <deque>
#include <optional>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"
#include "core/engine/stage.h"
#include "core/stages/base/detector_op.h"
#include "kernels/detect/peaks.k"

namespace dsp {
namespace {

class Peaks final : public DetectorOp {
 public:
  struct Settings {
    std::optional<double> height, prominence, width_s;
    double distance_s = 0;
    double window_s = 2;
  };

  Peaks(const OpContext& context, const Settings& settings);

  /// Applies a new height.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override {
    return arguments_.halo != 0 ? "prominence:<f4,width:<f4" : "";
  }

 private:
  struct Peak {
    Event event;
    float prominence, width_frames;
  };
  struct Track {
    std::deque<Peak> undecided;
    std::optional<std::int64_t> last_kept;
  };

  void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                       const Buffer<std::uint32_t>& list) override;
  std::int64_t select_events(const Events& candidates, bool ends_segment) override;
  void forget_segment() override;
  void forget_events() override { tracks_.assign(input().channels(), {}); }
  /// Applies the distance rule to the peaks before the frame `known`, and keeps or drops for good those
  /// before `settled`.
  void thin_out(Track& track, std::int64_t known, std::int64_t settled);
  void keep(const Peak& peak);

  std::int64_t distance_, horizon_, step_;
  float min_prominence_, min_width_;
  KernelHandle<kernels::PeaksArgs> kernel_;
  kernels::PeaksArgs arguments_{};
  Buffer<float> heights_;
  std::vector<Track> tracks_;
  /// The next frame at which the distance rule is applied.
  std::optional<std::int64_t> next_turn_;
};

/// In frames. A single thread may have to scan a whole window.
constexpr std::int64_t widest_peak_window = 131072;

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

  // In SciPy, a peak that fails on prominence or width still suppresses lower ones within `distance`. The
  // kernel must then list it too.
  const bool is_spaced = distance_ > 2;
  arguments_ = {.channels = word(input().channels()),
                .plateau = word(std::max<std::int64_t>(horizon_ / 4, 1)),
                .halo = word(settings.prominence || settings.width_s ? horizon_ : 0),
                .prominence = is_spaced ? 0 : min_prominence_,
                .width = is_spaced ? 0 : min_width_};
  Halo halo{std::max(arguments_.halo, 1U),
            std::max(arguments_.halo + arguments_.plateau / 2, arguments_.plateau + 1)};
  // To report the middle of a flat top, every event would have to wait for the longest one.
  const bool looks_back = context.is_live && arguments_.halo == 0;
  if (looks_back) std::swap(halo.before, halo.after);
  arguments_.next = looks_back ? 0U - arguments_.channels : arguments_.channels;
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
  rewrite(stream(), per_channel_constants(1, input().channels(), height_of), heights_);
}

void Peaks::list_candidates(const Block& window, const Block& inner, bool /*opens_segment*/,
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
  for (Track& track : tracks_) track.undecided.clear();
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

OptionTable<Peaks::Settings> peaks_options() {
  using Settings = Peaks::Settings;
  return {
      number("height", &Settings::height, {-1e30, 1e30},
             "Minimum height of a peak, in the signal's unit. If it is not set, any height counts")
          .changeable(When::playing),
      number("distance", &Settings::distance_s, {0, 1e6},
             "Minimum time between two peaks on one channel, in seconds, up to half of window. Of two closer "
             "peaks the higher is kept, or the later if they are equal"),
      number("prominence", &Settings::prominence, {0, 1e30},
             "Minimum prominence of a peak, which is its height above the surrounding baseline, in the "
             "signal's unit. If prominence or width is set, each event carries both"),
      number("width", &Settings::width_s, {0, 1e6},
             "Minimum width of a peak at half its prominence, in seconds"),
      number("window", &Settings::window_s, {0, 1e6},
             "Length of the signal around a peak in which its prominence and width are measured, in seconds, "
             "like SciPy's wlen. A peak's flat top may last up to an eighth of it"),
  };
}

Stage<Peaks> describe_peaks() {
  return {{.name = "dsppeaks",
           .title = "Peak finder",
           .category = StageSummary::Category::analyzer,
           .summary = "Finds the local maxima of each channel, and selects them by height, distance, "
                      "prominence and width, like SciPy's find_peaks",
           .usage = "height=100 distance=0.01",
           .ports = {.output = Port::events, .reads_faults = true},
           .examples = {{"height=50 distance=0.001 prominence=30 window=0.01"}}},
          peaks_options()};
}

const Registration<describe_peaks> peaks_registration;

}  // namespace
}  // namespace dsp
