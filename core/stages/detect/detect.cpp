// dspdetect: finds spikes. It matches SpikeInterface's `locally_exclusive` peak detection.
//
// A candidate is a local extremum at or beyond its channel's threshold. It becomes an event unless another
// candidate nearby in space and time is larger, relative to its own threshold, or is equal and earlier. One
// kernel sets a bit for each candidate, and a second compares each candidate with its neighbours. With
// `screen`, the thresholds follow changes of the noise, and the recording's faults give no events.
#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "core/design/spatial/neighbourhoods.h"
#include "core/device/transfers.h"
#include "core/engine/event_collector.h"
#include "core/engine/history.h"
#include "core/primitives/waveform_cutter.h"
#include "core/stages/base/threshold_op.h"
#include "core/stages/detect/gap_exclusion.h"
#include "core/stages/detect/noise_adapter.h"
#include "core/stages/detect/noise_look_ahead.h"
#include "kernels/detect/candidates.k"
#include "kernels/detect/detect.k"

namespace dsp {
namespace {

/// Outputs one `Events` for each block, and one more when it drains. Unless the stream is live, the events
/// lag by what `FaultScreen` and `NoiseLookAhead` need, and on a GPU by one more block.
class Detect final : public ThresholdOp {
 public:
  enum class Sign { negative, positive, both };

  struct Settings : NoiseSettings, WaveformSettings {
    double threshold = 5;
    Sign sign = Sign::negative;
    double radius_um = 50;
    double exclude_s = 0.001;
    double border_s = 0.002;
    NoiseLevels::Estimator estimator = NoiseLevels::Estimator::mad;
    double adapt_s = 0;
  };

  Detect(const OpContext& context, const Settings& settings);

  /// Applies a new threshold.
  void update(const Settings& settings);
  [[nodiscard]] std::size_t latency_frames() const override { return ahead_; }
  [[nodiscard]] Response response() const override { return {static_cast<double>(2 * halo_ + 1)}; }
  [[nodiscard]] std::string more_fields() const override { return cutter_ ? cutter_->fields() : ""; }

 private:
  bool learn(const Block& frames) override;
  void use_noise() override;
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& output) override;
  void forget_segment() override;
  void skip(const Block& dropped) override;
  void block_done(const Block& block, Output& output) override;
  void segment_done(Output& output) override;

  void upload_neighbours(double radius_um);
  void upload_factors();
  void upload_levels();
  /// The blocks whose events may stay on the device, so that the host can queue the next block meanwhile.
  [[nodiscard]] std::size_t lag() const {
    return context().is_live || cutter_ ? 0 : device().limits().blocks_ahead;
  }
  /// `segment_end` is the frame after the segment's last, or `still_running` if the segment has not ended.
  void search(const History::Ready& ready, std::int64_t segment_end);
  Events& gathered(std::int64_t first_frame);
  /// Outputs the gathered events before that frame.
  void put_gathered(std::int64_t end_frame, Output& output);

  double threshold_;
  Sign sign_;
  std::optional<WaveformCutter> cutter_;
  std::size_t halo_, border_, ahead_;
  /// The frames on each side of a peak that may belong to its spike.
  std::size_t spike_frames_;
  std::optional<NoiseLookAhead> look_ahead_;
  std::optional<NoiseAdapter> adapter_;
  std::optional<GapExclusion> across_gaps_;
  std::vector<std::int32_t> muted_;

  KernelHandle<kernels::CandidatesArgs> candidates_;
  KernelHandle<kernels::DetectArgs> detect_;
  /// `levels_` serves where there is no tracker.
  Buffer<float> factors_, levels_;
  Buffer<std::uint32_t> starts_, neighbours_;
  Pool candidate_bits_;
  History history_;
  EventCollector collector_;

  std::optional<std::int64_t> segment_start_;
  std::int64_t segment_end_ = 0;
  /// The events for the next `put`.
  std::optional<Events> gathered_;
};

constexpr double half_spike_s = 0.0005;
constexpr std::int64_t still_running = std::numeric_limits<std::int64_t>::max() / 2;

double checked_threshold(double threshold) {
  if (!(threshold > 0))
    fail(ErrorCode::settings, "threshold={} is not above 0; `sign` chooses the direction", threshold);
  return threshold;
}

std::size_t checked_frames(std::string_view property, double seconds, std::int64_t frames,
                           std::size_t channels) {
  if (!(seconds >= 0)) fail(ErrorCode::settings, "{}={} is below 0", property, seconds);
  // The history has two overlap buffers, and each holds twice the halo of both sides.
  check_held_frames(fmt::format("{}={}", property, seconds), 8 * static_cast<double>(frames), channels);
  return frames;
}

std::size_t checked_exclusion(double seconds, const Signal& input) {
  // Each candidate and each block is searched together with this many frames around it.
  constexpr std::int64_t longest = 32768;
  const std::int64_t frames = input.rate.whole_frames(seconds);
  if (frames > longest)
    fail(ErrorCode::settings, "exclude={} is {} frames, and the limit is {}; it is in seconds", seconds,
         frames, longest);
  return checked_frames("exclude", seconds, frames, input.channels());
}

Detect::Detect(const OpContext& context, const Settings& settings)
    : ThresholdOp(context, settings),
      threshold_(checked_threshold(settings.threshold)),
      sign_(settings.sign),
      cutter_(settings.before_s > 0 || settings.after_s > 0
                  ? std::make_optional<WaveformCutter>(context, settings)
                  : std::nullopt),
      halo_(checked_exclusion(settings.exclude_s, input())),
      border_(checked_frames("border", settings.border_s, input().rate.frames(settings.border_s),
                             input().channels())),
      // A rival candidate at the halo's edge needs one more frame. The border needs to see the segment's end
      // coming, which a live stream does not wait for.
      ahead_(std::max({halo_ + 1, context.is_live ? 0 : border_, cutter_ ? cutter_->halo_after() : 0})),
      spike_frames_(std::min<std::int64_t>(input().rate.frames(half_spike_s), kernels::noise_piece)),
      candidates_(device(), kernels::candidates),
      detect_(device(), kernels::detect),
      candidate_bits_(device()),
      history_(stream(), input().channels(),
               {std::max({halo_ + 1, cutter_ ? cutter_->halo_before() : 0,
                          context.is_live && is_screened() ? spike_frames_ + kernels::rough_frames : 0}),
                ahead_}),
      collector_(stream(), input().channels()) {
  if (settings.adapt_s > 0) adapter_.emplace(this->context(), settings.estimator, settings.adapt_s);
  if (std::ranges::none_of(input().table, &Channel::is_active))
    context.logger.warn("no channel is a usable electrode, so there are no events");
  upload_neighbours(settings.radius_um);
  upload_factors();
  prepare_noise(settings, settings.estimator);
}

void Detect::update(const Settings& settings) {
  if (std::exchange(threshold_, checked_threshold(settings.threshold)) != settings.threshold)
    upload_factors();
}

void Detect::upload_neighbours(double radius_um) {
  std::vector<std::uint32_t> starts{0}, all;
  Neighbourhoods rivals = neighbours_within(input().table, radius_um);
  for (const auto& neighbours : rivals) {
    all.insert(all.end(), neighbours.begin(), neighbours.end());
    starts.push_back(word(all.size()));
  }
  starts_ = upload(stream(), starts);
  neighbours_ = upload(stream(), all);
  across_gaps_.emplace(std::move(rivals), halo_);
}

void Detect::upload_factors() {
  std::vector<float> factors;
  for (const Channel& channel : input().table)
    factors.push_back(channel.is_active() ? static_cast<float>(threshold_) : kernels::noise_silent);
  for (const std::int32_t channel : muted_) factors[channel] = kernels::noise_silent;
  rewrite(stream(), factors, factors_);
}

void Detect::upload_levels() {
  std::vector<float> levels(input().channels(), kernels::noise_silent);
  std::ranges::transform(noise().levels, levels.begin(), kernel_level);
  rewrite(stream(), levels, levels_);
}

void Detect::use_noise() {
  upload_levels();
  if (!adapter_) start_tracking(history_.halo().frames());
  if (tracker() && !context().is_live) look_ahead_.emplace(stream(), *tracker());
}

bool Detect::learn(const Block& frames) {
  if (!ThresholdOp::learn(frames)) return false;
  std::size_t flat = 0;
  for (std::size_t channel = 0; channel < noise().levels.size(); ++channel)
    flat += input().table[channel].is_active() && noise().levels[channel] == 0 ? 1 : 0;
  if (flat > 0) {
    context().logger.warn(fmt::format("{} channels were flat during calibration, and fire no events{}", flat,
                                      is_screened() ? " until they have noise" : ""));
  }
  return true;
}

void Detect::apply(const Block& block, Output& output) {
  follow(block);
  if (context().is_live && !segment_start_ && gathered_) output.put(*std::exchange(gathered_, std::nullopt));
  gathered(block.first_frame);
  if (!segment_start_) segment_start_ = block.first_frame;
  segment_end_ = block.end_frame();
  if (look_ahead_) look_ahead_->fetch();
  for (Block rest = block; !rest.empty();) {
    const ChannelsUntil mutes = faults().mutes_at(rest.first_frame, static_cast<std::int64_t>(ahead_));
    if (std::exchange(muted_, mutes.channels) != mutes.channels) upload_factors();
    std::size_t frames = std::min(mutes.until, rest.end_frame()) - rest.first_frame;
    if (adapter_) frames = std::min(frames, NoiseAdapter::room_at(rest.first_frame));
    const Block part = rest.first(frames);
    search(history_.push(part), still_running);
    if (adapter_ && adapter_->push(part, noise())) upload_levels();
    rest = rest.after(frames);
  }
}

void Detect::end_segment(Output& /*output*/) {
  if (segment_start_) search(history_.drain(), segment_end_);
  segment_start_.reset();
  if (adapter_) adapter_->reset();
}

void Detect::forget_segment() {
  ThresholdOp::forget_segment();
  history_.reset();
  collector_.clear();
  if (adapter_) adapter_->reset();
  segment_start_.reset();
  gathered_.reset();
  across_gaps_->reset();
  if (look_ahead_) look_ahead_->reset();
}

void Detect::search(const History::Ready& ready, std::int64_t segment_end) {
  if (ready.frames == 0) return;
  const std::size_t channels = input().channels();
  // Extrema of one sign are at least two frames apart.
  const std::size_t max_per_channel = sign_ == Sign::both ? ready.frames : ready.frames / 2 + 1;
  const Buffer<std::uint32_t> list = collector_.new_list(max_per_channel * channels);
  const std::int64_t origin = ready.windows.front().first_frame;
  const auto border = static_cast<std::int64_t>(border_);

  const auto grid_of = [&](std::size_t frames) {
    return Grid::per_sample(frames, channels, kernels::candidates_run).costing(6);
  };
  const auto place = [](const Block& window, std::int64_t frame, std::int64_t lowest, std::int64_t highest) {
    return word(std::clamp(frame, lowest, highest) - window.first_frame);
  };
  // Each window gets its own candidate bits, so that the windows can be searched concurrently.
  const Buffer<std::uint32_t> all_bits = candidate_bits_.take<std::uint32_t>(
      ready.windows.size() * grid_of(ready.frames + history_.halo().frames()).rows * channels);
  const auto bits_of = [&](const Block& window) {
    const std::size_t share = all_bits.size() / ready.windows.size();
    return all_bits.view((&window - ready.windows.data()) * share, share);
  };

  const Block levels = tracker() ? tracker()->levels() : Block{levels_, channels};
  const bool checks_runs = tracker() && context().is_live;
  const Block runs = checks_runs ? tracker()->runs() : levels;
  // `shift` is added to each frame before its row is found.
  const auto rows_of = [&](const Block& rows, std::int64_t row_frames, const Block& window,
                           std::int64_t shift) {
    const std::int64_t phase =
        tracker() ? tracker()->position_of(window.first_frame) + shift - rows.first_frame * row_frames : 0;
    return kernels::TimeRows{word(phase), word(rows.frames() - 1)};
  };
  const std::int64_t run_shift =
      std::min<std::int64_t>(ahead_, 2 * kernels::noise_run) + 1 - kernels::noise_run;

  Launch launch(stream());
  for (const Block& window : ready.windows) {
    // A segment's first and last frames lack a neighbour, so they are never candidates.
    launch.run(candidates_,
               {.x = launch.in(window.samples),
                .factors = launch.in(factors_),
                .levels = launch.in(levels.samples),
                .candidate_bits = launch.out(bits_of(window)),
                .pieces = rows_of(levels, kernels::noise_piece, window, 0),
                .frames = word(window.frames()),
                .channels = word(channels),
                .first = place(window, *segment_start_ + 1, window.first_frame + 1, window.end_frame() - 1),
                .end = place(window, segment_end - 1, window.first_frame + 1, window.end_frame() - 1),
                .finds_negative = sign_ != Sign::positive,
                .finds_positive = sign_ != Sign::negative},
               grid_of(window.frames()));
  }
  for (const Block& window : ready.windows) {
    const Block inner = history_.inner(window);
    const std::uint32_t end = place(window, segment_end - border, inner.first_frame, inner.end_frame());
    launch.run(detect_,
               {.x = launch.in(window.samples),
                .candidate_bits = launch.in(bits_of(window)),
                .factors = launch.in(factors_),
                .levels = launch.in(levels.samples),
                .run_levels = launch.in(runs.samples),
                .constants = launch.in(checks_runs ? tracker()->constants() : levels_),
                .starts = launch.in(starts_),
                .neighbours = launch.in(neighbours_),
                .found = launch.out(list),
                .pieces = rows_of(levels, kernels::noise_piece, window, 0),
                .runs = rows_of(runs, kernels::noise_run, window, run_shift),
                .checks_runs = checks_runs,
                .spike_frames = word(spike_frames_),
                .ahead = word(std::min(ahead_, spike_frames_ + 2 * kernels::noise_run)),
                .channels = word(channels),
                .first = place(window, *segment_start_ + border, inner.first_frame, inner.end_frame()),
                .end = end,
                .halo = word(halo_),
                .index_base = word((window.first_frame - origin) * channels)},
               grid_of(end));
  }
  collector_.submit(list, origin, ready.end_frame());
  const std::size_t known = gathered_->records.size();
  collector_.collect(lag(), *gathered_);
  if (!cutter_) return;
  auto rest = std::span(gathered_->records).subspan(known);
  for (const Block& window : ready.windows) {
    const auto end = std::ranges::lower_bound(rest, history_.inner(window).end_frame(), {}, &Event::frame);
    cutter_->cut(window, {rest.begin(), end}, gathered_->more);
    rest = {end, rest.end()};
  }
}

Events& Detect::gathered(std::int64_t first_frame) {
  if (!gathered_) gathered_ = Events{first_frame, first_frame};
  return *gathered_;
}

void Detect::put_gathered(std::int64_t end_frame, Output& output) {
  Events events = gathered_->take_before(end_frame);
  if (const Outages& outages = faults().outages(); cutter_ && !outages.empty())
    cutter_->erase_sites(events, std::bind_front(&Outages::is_unusable, &outages));
  output.note(faults().sift(events, *gathered_));
  if (look_ahead_) look_ahead_->sift(events, threshold_);
  across_gaps_->sift(events);
  output.put(std::move(events));
}

// Dropped frames were not searched, so no list of events may cover them. An empty one says where they began.
void Detect::skip(const Block& dropped) { gathered(dropped.first_frame); }

void Detect::block_done(const Block& block, Output& output) {
  std::int64_t end_frame = gathered(block.first_frame).end_frame;
  if (is_screened() && !context().is_live) end_frame -= faults().hold_frames();
  if (look_ahead_) end_frame = std::min(end_frame, look_ahead_->known_until(lag()));
  put_gathered(end_frame, output);
  if (context().is_live && !segment_start_) gathered_.reset();
}

void Detect::segment_done(Output& output) {
  if (!gathered_) return;
  collector_.collect(0, *gathered_);
  put_gathered(gathered_->end_frame, output);
  gathered_.reset();
}

OptionTable<Detect::Settings> detect_options() {
  using Settings = Detect::Settings;
  const Choices signs{"Sign",
                      {{Detect::Sign::negative, "negative", "Negative peaks (troughs)"},
                       {Detect::Sign::positive, "positive", "Positive peaks (crests)"},
                       {Detect::Sign::both, "both", "Both negative and positive peaks"}}};
  const Choices estimators{"Estimator",
                           {{NoiseLevels::Estimator::mad, "mad",
                             "Median absolute deviation divided by 0.6745, which spikes hardly affect"},
                            {NoiseLevels::Estimator::rms, "rms", "Root mean square"}}};
  return join(
      {
          number("threshold", &Settings::threshold, {0, 1e9},
                 "Detection threshold, in multiples of each channel's noise level")
              .changeable(When::playing),
          choice("sign", &Settings::sign, signs, "Polarity of the peaks to detect"),
          number("radius", &Settings::radius_um, {0, 1e9},
                 "Exclusion radius, in micrometres. Of the peaks within this distance and within exclude "
                 "seconds of each other, only the largest relative to its threshold gives an event. With 0, "
                 "each channel is searched on its own"),
          number("exclude", &Settings::exclude_s, {0, 1e6},
                 "Exclusion time on each side of a peak, in seconds. A peak gives no event if a larger one "
                 "lies within this time and within radius"),
          number("border", &Settings::border_s, {0, 1e6},
                 "Time at the start, at the end and on each side of a gap in which no spikes are detected, "
                 "because filters ring there, in seconds. In a live stream spikes do not wait for it, so "
                 "before a gap and at the end it is no longer than the detector's look-ahead"),
          choice("estimator", &Settings::estimator, estimators,
                 "How each channel's noise level is estimated"),
          number("adapt", &Settings::adapt_s, {0, 1e9},
                 "Time constant with which the noise levels follow changes in the signal, in seconds. They "
                 "are updated every 256 frames, also those of a noise-file. With 0, screen follows only the "
                 "changes that are beyond chance"),
          number("before", &Settings::before_s, {0, 1e3},
                 "Length of each spike's waveform before its peak, in seconds. If before or after is above "
                 "0, the waveform is attached to the event"),
          number("after", &Settings::after_s, {0, 1e3},
                 "Length of each spike's waveform from its peak on, in seconds. If before or after is above "
                 "0, the waveform is attached to the event"),
          number(
              "waveform-radius", &Settings::waveform_radius_um, {0, 1e9},
              "A waveform includes the channels within this distance of the spike's channel, in micrometres")
              .only_with("before or after",
                         [](const auto& set) { return set.before_s > 0 || set.after_s > 0; }),
          flag("align", &Settings::align,
               "Whether to shift each waveform, by up to half a frame, so that its interpolated peak falls "
               "exactly on a frame")
              .only_with("before or after",
                         [](const auto& set) { return set.before_s > 0 || set.after_s > 0; }),
      },
      noise_options<Settings>());
}

Stage<Detect> describe_detect() {
  return {{.name = "dspdetect",
           .title = "Spike detector",
           .category = StageSummary::Category::analyzer,
           .summary = "Detects spikes: peaks that pass a multiple of the noise level and are the largest "
                      "nearby in space and time. It can attach their waveforms",
           .usage = "threshold=5",
           .ports = {.output = Port::events, .reads_faults = true},
           .examples = {{"calibration=0.03 threshold=6 sign=both"},
                        {"calibration=0.03 threshold=6 sign=both before=0.0002 after=0.0003 align=true",
                         "waveforms"}}},
          detect_options()};
}

const Registration<describe_detect> detect_registration;

}  // namespace
}  // namespace dsp
