#include "core/primitives/noise_tracker.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/quantiles.h"
#include "core/design/learn/noise_profile.h"
#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr std::size_t run_length = kernels::noise_run, piece_length = kernels::noise_piece,
                      fold = kernels::noise_fold;
constexpr double faulty_level_ratio = 5;
constexpr std::size_t stretch_length = pieces_per_stretch * piece_length;

void sum_runs(Stream& stream, const KernelHandle<kernels::RunSumsArgs>& kernel, const Block& block,
              std::size_t summed, const Buffer<float>& scales, const Block& sums) {
  Launch launch(stream);
  launch.run(kernel,
             {.x = launch.in(block.samples),
              .scales = launch.in(scales),
              .sums = launch.out(sums.samples),
              .frames = word(block.frames()),
              .channels = word(block.channels),
              .summed = word(summed)},
             Grid::per_sample(summed + block.frames(), block.channels, run_length).costing(6));
}

/// Fills `to`. Its last row comes from rows that end with the last of `from`.
void take_medians(Stream& stream, const KernelHandle<kernels::TrackNoiseArgs>& kernel, std::uint32_t step,
                  const Block& from, const Buffer<float>& constants, const Block& to) {
  const std::size_t hop = step == kernels::track_pieces ? fold : 1,
                    stride = step == kernels::track_levels ? fold : 1;
  Launch launch(stream);
  launch.run(kernel,
             {.x = launch.in(from.last((to.frames() - 1) * hop + (fold - 1) * stride + 1).samples),
              .constants = launch.in(constants),
              .y = launch.out(to.samples),
              .rows = word(to.frames()),
              .channels = word(to.channels),
              .hop = word(hop),
              .stride = word(stride),
              .step = step},
             Grid::per_sample(to.frames(), to.channels).costing(8));
}

/// Where a channel's noise was not steady, the level of all frames together suits none of them. It is then
/// replaced by the mean level of the steady stretches.
void keep_to_steady_stretches(NoiseLevels& meter, const Block& frames,
                              const std::vector<NoiseProfile>& profiles, std::vector<double>& levels) {
  const auto steady_count = [](const NoiseProfile& profile) {
    return static_cast<std::size_t>(std::ranges::count(profile.is_steady, true));
  };
  const auto is_mixed = [&](const NoiseProfile& profile) {
    return steady_count(profile) > 0 && 25 * steady_count(profile) < 24 * profile.is_steady.size();
  };
  if (std::ranges::none_of(profiles, is_mixed)) return;
  std::vector<double> sums(levels.size());
  for (std::size_t index = 0; index < frames.frames() / stretch_length; ++index) {
    const std::vector<double> own = meter.measure(frames.part(index * stretch_length, stretch_length));
    for (std::size_t channel = 0; channel < sums.size(); ++channel)
      sums[channel] += profiles[channel].is_steady[index] ? own[channel] : 0;
  }
  for (std::size_t channel = 0; channel < sums.size(); ++channel) {
    if (!is_mixed(profiles[channel])) continue;
    const double steady = sums[channel] / static_cast<double>(steady_count(profiles[channel]));
    if (std::abs(levels[channel] - steady) > 0.025 * steady) levels[channel] = steady;
  }
}

}  // namespace

float kernel_level(double level) {
  return level < 1e-30 ? kernels::noise_silent
                       : static_cast<float>(std::min<double>(level, kernels::noise_silent));
}

NoiseLearner::NoiseLearner(const OpContext& context, NoiseLevels::Estimator estimator, bool is_screened)
    : context_(context),
      is_screened_(is_screened),
      meter_(context.stream, INT32_MAX, estimator, context.input.table),
      run_sums_(context.stream.device(), kernels::run_sums),
      track_(context.stream.device(), kernels::track_noise) {}

std::vector<float> NoiseLearner::piece_sizes(const Block& frames) {
  Stream& stream = context_.stream;
  const std::size_t pieces = frames.frames() / piece_length, channels = frames.channels;
  if (pieces == 0) return {};
  const Block runs{Buffer<float>(stream.device(), pieces * fold * channels), channels},
      sizes{Buffer<float>(stream.device(), pieces * channels), channels};
  sum_runs(stream, run_sums_, frames.first(pieces * piece_length), 0,
           upload(stream, std::vector<float>(channels, 1)), runs);
  take_medians(stream, track_, kernels::track_pieces, runs,
               zeros<float>(stream, kernels::noise_constants * channels), sizes);
  return download(stream, sizes.samples);
}

NoiseModel NoiseLearner::learn(const Block& frames) {
  const ChannelTable& table = context_.input.table;
  // With fewer frames a median deviation says next to nothing.
  constexpr std::size_t fewest_frames = 30;
  if (frames.frames() < fewest_frames) {
    context_.logger.warn(
        fmt::format("{} frames are too few to measure the noise, so there are no events", frames.frames()));
    return {};
  }
  NoiseModel model{meter_.measure(frames)};
  if (!is_screened_) return model;

  const std::size_t channels = table.size();
  const std::vector<float> all_sizes = piece_sizes(frames);
  // The size of a piece of Gaussian noise with a level of 1.
  constexpr double normal_size = 0.7 * run_length;
  std::vector<double> all_levels = model.levels;
  const double usual_level = usual_deviation(table, all_levels);
  std::vector<NoiseProfile> profiles(channels);
  context_.stream.device().arena().for_each(channels, [&](std::size_t channel) {
    std::vector<double> sizes;
    for (std::size_t index = channel; index < all_sizes.size(); index += channels)
      sizes.push_back(all_sizes[index]);
    // A flat stretch arrives as rounding error, or as what whitening mixes in. It is far below both the other
    // channels and this one's sound stretches.
    std::vector<double> sorted = sizes;
    std::ranges::sort(sorted);
    const double sound = sorted.empty() ? 0 : sorted[sorted.size() - 1 - sorted.size() / 20];
    const double tiny = std::max(1e-5 * sound, std::min(sound, usual_level * normal_size) / 5);
    for (double& size : sizes) {
      if (!table[channel].is_active() || size < tiny || is_flat(table[channel], size / normal_size)) size = 0;
    }
    profiles[channel] = noise_profile(sizes);
  });
  keep_to_steady_stretches(meter_, frames, profiles, model.levels);

  std::vector<double> scales{1 / normal_size};
  for (std::size_t channel = 0; channel < channels; ++channel) {
    if (profiles[channel].usual_size > 0 && model.levels[channel] <= faulty_level_ratio * usual_level)
      scales.push_back(model.levels[channel] / profiles[channel].usual_size);
  }
  const double usual_scale = upper_median(scales);

  model.constants.resize(kernels::noise_constants * channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const NoiseProfile& profile = profiles[channel];
    const double count = std::abs(table[channel].resolution);
    double& level = model.levels[channel];
    if (is_flat(table[channel], level)) level = 0;
    // A channel far below the others was probably dead, and so shows nothing of the shape of its noise.
    const bool shows_shape = level > usual_level / faulty_level_ratio && profile.usual_size > 0;
    const double own_scale = profile.usual_size > 0 ? level / profile.usual_size : 0;
    double scale = shows_shape ? own_scale : std::max(own_scale, 1 / normal_size);
    // Nor does one that is far above them, as after a swing. The others show what the stages do to noise.
    if (level > faulty_level_ratio * usual_level) scale = usual_scale;
    model.scales.push_back(static_cast<float>(scale));
    // Below 0.4 counts, the mean of |x| falls much faster than the noise's peaks.
    const double floor = level > 0 ? std::min(level, 0.4 * count) : 0.4 * count;
    // A channel that was far above the others, as in a swing, is not flat once it is like them.
    const double flat = std::max(1e-3 * std::min(level, 10 * usual_level), 0.01 * count);
    for (std::size_t row = 0;
         const double value : {level, flat, floor, profile.quick_ratio, profile.slow_ratio})
      model.constants[row++ * channels + channel] = static_cast<float>(value);
  }
  if (context_.is_live) learn_steps(frames, all_sizes, usual_level, model);
  return model;
}

void NoiseLearner::learn_steps(const Block& frames, const std::vector<float>& sizes, double usual_level,
                               NoiseModel& model) const {
  constexpr std::size_t pieces = 16;
  const std::size_t channels = frames.channels;
  if (sizes.size() < pieces * channels) return;
  const std::vector<float> samples = download(context_.stream, frames.first(pieces * piece_length).samples);
  std::vector<StepProfile> profiles(channels);
  context_.stream.device().arena().for_each(channels, [&](std::size_t channel) {
    // The level that the tracker would give these very frames.
    double level = 0;
    for (std::size_t piece = 0; piece < pieces; ++piece)
      level += sizes[piece * channels + channel] * model.scales[channel] / pieces;
    const double learned = model.levels[channel];
    if (learned == 0 || learned > faulty_level_ratio * usual_level ||
        level * kernels::steady_step_ratio < learned)
      return;
    if (level < kernels::steady_step_ratio * learned) level = learned;
    std::vector<float> steps;
    steps.reserve(pieces * piece_length);
    for (std::size_t index = channel + channels; index < samples.size(); index += channels)
      steps.push_back(std::abs(samples[index] - samples[index - channels]));
    profiles[channel] = step_profile(steps, run_length, kernels::largest_step);
    profiles[channel].mean /= level;
  });
  // A channel that was flat is taken to be like the median one, should it return.
  std::vector<StepProfile> known = profiles;
  std::erase_if(known, [](const StepProfile& profile) { return profile.mean == 0; });
  if (known.empty()) return;
  std::ranges::sort(known, {}, &StepProfile::mean);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const StepProfile& profile = profiles[channel].mean > 0 ? profiles[channel] : known[known.size() / 2];
    model.constants[kernels::noise_step * channels + channel] = static_cast<float>(profile.mean);
    model.constants[kernels::noise_step_variance * channels + channel] = static_cast<float>(profile.variance);
  }
}

NoiseTracker::NoiseTracker(Stream& stream, const NoiseModel& model, std::size_t behind)
    : stream_(stream),
      channels_(model.levels.size()),
      kept_pieces_(behind / piece_length + 4),
      run_sums_(stream.device(), kernels::run_sums),
      track_(stream.device(), kernels::track_noise),
      scales_(upload(stream, model.scales)),
      constants_(upload(stream, model.constants)),
      runs_(stream, channels_),
      pieces_(stream, channels_),
      quick_(stream, channels_),
      levels_(stream, channels_) {
  std::vector<float> levels;
  std::ranges::transform(model.levels, std::back_inserter(levels), kernel_level);
  first_levels_ = upload(stream, levels);
}

void NoiseTracker::start(std::int64_t first_frame) {
  // Pieces start at multiples of their length, so that a part of a recording gets the levels of the whole.
  const std::size_t phase = static_cast<std::uint64_t>(first_frame) % piece_length;
  position_ = static_cast<std::int64_t>(kept_pieces_ * piece_length + phase);
  spoiled_.clear();
  const auto repeat = [&](const Buffer<float>& row, std::size_t count, FrameQueue& queue) {
    queue.clear();
    // Room for a live stream's steady state, so that it allocates nothing later.
    queue.reserve(3 * count + 8);
    const Block rows = queue.extend(0, count);
    copy(stream_, row, rows.samples);
    for (std::size_t done = 1; done < count; done *= 2)
      copy(stream_, rows.first(std::min(done, count - done)).samples, rows.after(done).samples);
  };
  const Buffer<float> learned = constants_.view(kernels::noise_learned * channels_, channels_);
  repeat(learned, divide_up(*position_, run_length), runs_);
  repeat(learned, fold, pieces_);
  repeat(learned, fold * fold, quick_);
  repeat(first_levels_, kept_pieces_ + 1, levels_);
}

void NoiseTracker::push(const Block& block, const Spans& lost) {
  if (!position_) start(block.first_frame);
  offset_ = *position_ - block.first_frame;
  const auto first = static_cast<std::size_t>(*position_), end = first + block.frames();
  position_ = static_cast<std::int64_t>(end);

  runs_.keep_last(kept_pieces_ * fold);
  runs_.extend(0, divide_up(end, run_length) - divide_up(first, run_length));
  sum_runs(stream_, run_sums_, block, first % run_length, scales_,
           runs_.all().last(divide_up(end, run_length) - first / run_length));

  replace_runs(lost);

  const std::size_t pieces = end / piece_length - first / piece_length;
  if (pieces == 0) return;
  pieces_.keep_last(fold);
  quick_.keep_last(fold * fold);
  levels_.keep_last(kept_pieces_);
  const Block all_runs = runs_.all(),
              whole_pieces = all_runs.first(end / piece_length * fold - all_runs.first_frame);
  take_medians(stream_, track_, kernels::track_pieces, whole_pieces, constants_, pieces_.extend(0, pieces));
  take_medians(stream_, track_, kernels::track_quick, pieces_.all(), constants_, quick_.extend(0, pieces));
  take_medians(stream_, track_, kernels::track_levels, quick_.all(), constants_, levels_.extend(0, pieces));
}

void NoiseTracker::replace_runs(const Spans& lost) {
  for (const auto& [first, end] : lost) {
    append_span(spoiled_, {position_of(first) / std::int64_t{run_length},
                           (position_of(end - 1)) / std::int64_t{run_length} + 1});
  }
  if (spoiled_.empty()) return;
  const Block whole = runs();
  for (const auto& [first, end] : common_spans(spoiled_, {{0, whole.end_frame()}})) {
    for (std::int64_t run = first; run < end; run += fold) {
      const std::size_t row = run - whole.first_frame, count = std::min<std::size_t>(fold, end - run);
      copy(stream_, whole.part(row - fold, count).samples, whole.part(row, count).samples);
    }
  }
  spoiled_ = common_spans(spoiled_, {{whole.end_frame(), INT64_MAX}});
}

Block NoiseTracker::runs() const {
  const Block all = runs_.all();
  return all.first(*position_ / run_length - all.first_frame);
}

}  // namespace dsp
