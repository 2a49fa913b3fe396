#include "core/sort/live/follower.h"

#include <fmt/ranges.h>

#include <cmath>

#include "core/base/quantiles.h"
#include "core/device/transfers.h"
#include "core/sort/learn/registration.h"

namespace dsp::sorting {
namespace {

constexpr double round_interval_s = 10;
/// The noise is measured on this many chunks.
constexpr std::size_t recent_chunks = 3;
/// It learns nothing from this many poor chunks in a row. After them it takes the change as it is.
constexpr std::size_t max_skipped_chunks = 4;
/// The units have knots this far beyond the drift so far.
constexpr double spare_drift_um = 10;

}  // namespace

Follower::Follower(Setup setup, Calibration calibration, const Signal& signal, Logger logger)
    : setup_(setup),
      initial_(calibration),
      known_(std::move(calibration)),
      logger_(std::move(logger)),
      player_(signal),
      uploads_(setup.scoring.device()) {}

std::shared_ptr<const LiveModel> Follower::take(Chunk chunk) {
  if (chunk.is_flat(player_.sampler().signal.channels())) return nullptr;
  chunks_.push_back(std::move(chunk));
  if (roster_) {
    watch_noise();
    follow(chunks_);
  } else if (player_.load(chunks_).recorded_s < setup_.calibration_s - 1e-4 || !calibrate()) {
    return nullptr;
  }
  chunks_.erase(chunks_.begin(),
                chunks_.end() - std::min<std::ptrdiff_t>(std::ssize(chunks_), recent_chunks));
  if (roster_->fresh_s() >= round_interval_s - 0.5) {
    measure_noise();
    roster_->run_round(setup_.own.device().arena());
    take_units();
  }
  return publish();
}

void Follower::measure_noise() {
  known_.measure_again(setup_.own, player_.load(chunks_), logger_);
  levels_ = chunks_.back().levels(player_.sampler().signal.channels());
  surveyor_->take_noise();
}

void Follower::watch_noise() {
  constexpr float max_ratio = 1.4F;
  const std::vector<float> levels = chunks_.back().levels(levels_.size());
  const Sites& sites = known_.scene->sites;
  // What is left on a flat site is rounding error, which varies widely.
  const float flat = 1e-3F * upper_median(std::vector(levels));
  std::vector<bool> has_changed;
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    const auto [low, high] = std::minmax(levels[sites.channels[site]], levels_[sites.channels[site]]);
    has_changed.push_back(high > max_ratio * low && high > flat);
  }
  if (std::ranges::count(has_changed, true) == 0) return;
  // The change may have begun in the chunk before.
  roster_->forget(has_changed, known_.scene->rate.seconds(chunks_.back().spans.front().first) - 1);
  chunks_.erase(chunks_.begin(), chunks_.end() - 1);
  measure_noise();
  take_units();
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (has_changed[site]) usual_fits_[sites.shank_of[site]] = {};
  }
}

bool Follower::calibrate() {
  const Sampler& sampler = player_.sampler();
  known_.measure(setup_.own, sampler, logger_);
  if (!known_.scene || std::ranges::count(known_.scene->is_bad, false) == 0) {
    known_ = initial_;
    chunks_.clear();
    return false;
  }
  Scene& scene = *known_.scene;
  scene.set_motions(std::vector<Motion>(known_.shanks.size()), setup_.own.device().arena());
  known_.find_units(setup_.own, sampler, logger_);
  for (std::uint32_t shank = 0; shank < known_.shanks.size(); ++shank) {
    trackers_.emplace_back();
    if (setup_.follows_drift && known_.shanks[shank].shows_drift)
      trackers_.back().emplace(scene.sites, shank, scene.drift_um(shank, 0, 0));
  }
  usual_fits_.resize(trackers_.size());
  roster_.emplace(known_, setup_.max_units, logger_);
  surveyor_.emplace(setup_.own, scene, sampler);
  placer_.emplace(setup_.host, scene, lagged_.emplace(scene.basis));
  multiplier_.emplace(setup_.host, *lagged_);
  take_drift();
  take_units();
  SpikeTotals totals{sampler.recorded_s};
  for (std::size_t count = 1; count <= chunks_.size(); ++count)
    totals.spikes += follow(std::span(chunks_).first(count));
  known_.check_rates(totals, logger_);
  // The last chunk need not be like the rest, so this takes the middle one.
  levels_ = chunks_[chunks_.size() / 2].levels(sampler.signal.channels());
  return true;
}

std::size_t Follower::follow(std::span<const Chunk> recent) {
  const Scene& scene = *known_.scene;
  const Chunk& chunk = recent.back();
  player_.load(recent.last(1));
  const Survey survey = surveyor_->survey(2, true);
  const std::vector<Fit> fits = fits_of(survey);
  std::vector<bool> is_suspect;
  for (std::size_t shank = 0; shank < fits.size(); ++shank) {
    // Cells that only fall silent leave no more peaks than before.
    const Fit &fit = fits[shank], &usual = usual_fits_[shank];
    is_suspect.push_back(trackers_[shank] && fit.margins < 0.8 * usual.margins &&
                         fit.peaks > 2 * usual.peaks + 10);
  }
  poor_chunks_ = std::ranges::count(is_suspect, true) > 0 ? poor_chunks_ + 1 : 0;
  // The first poor chunk may have begun before the jump.
  if (poor_chunks_ == 2 || poor_chunks_ == max_skipped_chunks)
    find_jumps(recent.last(std::min(poor_chunks_ - 1, recent.size())), is_suspect);
  if (std::ranges::count(is_suspect, true) > 0 && poor_chunks_ <= max_skipped_chunks) return 0;
  for (std::size_t shank = 0; shank < fits.size(); ++shank) {
    Fit& usual = usual_fits_[shank];
    const double weight = usual.margins == 0 ? 1 : 0.1;
    usual = {std::lerp(usual.margins, fits[shank].margins, weight),
             std::lerp(usual.peaks, fits[shank].peaks, weight)};
  }

  std::vector<std::vector<DriftReading>> readings(trackers_.size());
  std::size_t spikes = 0;
  for (std::size_t index = 0; index < known_.units.size(); ++index) {
    const Unit& unit = known_.units[index];
    if (unit.id != Unit::hidden) spikes += survey.spikes[index].size();
    if (const auto reading =
            trackers_[unit.shank] ? read_drift(scene, unit, survey.spikes[index]) : std::nullopt)
      readings[unit.shank].push_back(*reading);
  }
  for (std::size_t shank = 0; shank < trackers_.size(); ++shank) {
    if (trackers_[shank])
      trackers_[shank]->update(scene.rate.seconds((chunk.spans.front().first + chunk.spans.back().end) / 2),
                               readings[shank]);
  }
  take_drift();
  roster_->add(survey);
  return spikes;
}

std::vector<Follower::Fit> Follower::fits_of(const Survey& survey) const {
  std::vector<Fit> fits;
  for (const std::vector<Snippet>& peaks : survey.peaks)
    fits.push_back({0, static_cast<double>(peaks.size()) / survey.seconds});
  for (std::size_t index = 0; index < known_.units.size(); ++index) {
    for (const Snippet& spike : survey.spikes[index])
      fits[known_.units[index].shank].margins += std::max(spike.margin, 0.0F) / survey.seconds;
  }
  return fits;
}

void Follower::find_jumps(std::span<const Chunk> chunks, const std::vector<bool>& is_suspect) {
  Scene& scene = *known_.scene;
  const Sampler& sampler = player_.load(chunks);
  const std::vector<Fit> before = fits_of(surveyor_->survey(chunks.size() + 1, true));
  const std::vector<std::pair<int, int>> covered = scene.knot_ranges;
  const std::vector<float> offsets_um = register_units(setup_.own, sampler, is_suspect, scene, known_.units);
  take_units();
  const std::vector<Fit> after = fits_of(surveyor_->survey(chunks.size() + 1, true));
  for (std::size_t shank = 0; shank < trackers_.size(); ++shank) {
    if (!is_suspect[shank] || after[shank].margins <= 1.2 * before[shank].margins ||
        after[shank].peaks >= 0.7 * before[shank].peaks)
      continue;
    trackers_[shank]->jump(offsets_um[shank]);
    logger_.inform(fmt::format("the tissue has jumped by {} µm on shank {}", offsets_um[shank], shank));
    poor_chunks_ = 0;
  }
  scene.knot_ranges = covered;
  take_drift();
  take_units();
}

void Follower::take_drift() {
  Scene& scene = *known_.scene;
  const std::vector<std::pair<int, int>> covered = scene.knot_ranges;
  float widest_um = 0;
  for (std::size_t shank = 0; shank < trackers_.size(); ++shank) {
    if (!trackers_[shank]) continue;
    const auto [low_um, high_um] =
        std::ranges::minmax((scene.motions[shank] = trackers_[shank]->present()).displacements_um);
    const auto [first, end] =
        knot_ranges_of({{.displacements_um = {low_um - spare_drift_um, high_um + spare_drift_um}}})[0];
    std::pair<int, int>& range = scene.knot_ranges[shank];
    range = {std::min(range.first, first), std::max(range.second, end)};
    widest_um = std::max(widest_um, knot_step_um * static_cast<float>(range.second - range.first));
  }
  if (scene.knot_ranges == covered) return;
  const Arena arena = setup_.own.device().arena();
  if (scene.kriging.max_shift_um() < widest_um) scene.kriging = Kriging(scene.sites, 1.5F * widest_um, arena);
  arena.for_each(known_.units.size(), [&](std::size_t index) { extend_knots(scene, known_.units[index]); });
  edition_.reset();
}

void Follower::take_units() {
  surveyor_->set_units(pointers_to(known_.units));
  if (!known_.units.empty()) placer_->set_units(pointers_to(known_.units));
  edition_.reset();
}

std::shared_ptr<const LiveModel> Follower::publish() {
  const Scene& scene = *known_.scene;
  if (!edition_) {
    const std::shared_ptr<Edition> edition(
        new Edition{scene, known_.units, roster_->lineages(),
                    precision_matrix(setup_.scoring, scene.noise, scene.sites.channels,
                                     player_.sampler().signal.channels())});
    std::vector<Motion> motions = scene.motions;
    for (std::size_t shank = 0; shank < trackers_.size(); ++shank) {
      if (trackers_[shank]) motions[shank] = trackers_[shank]->history();
    }
    edition->catalogue.describe(sorted_);
    known_.describe(sorted_, motions);
    edition->sorted = std::make_shared<const SortedUnits>(sorted_);
    edition_ = edition;
  }
  const auto model = std::make_shared<LiveModel>(edition_, roster_->usual_excesses());
  if (known_.units.empty()) return model;
  model->placement = placer_->at(0);
  model->products = multiplier_->multiply(*model->placement);

  const ScoreWeights& from = model->placement->scoring;
  constexpr std::size_t alignment = 16;
  const Buffer<float> all = uploads_.take<float>(from.starts.size() + from.inputs.size() +
                                                 from.weights.size() + from.constants.size() + 4 * alignment);
  std::size_t used = 0;
  const auto send = [&]<class T>(const Buffer<T>& values) {
    Buffer<T> to = all.view(std::exchange(used, used + round_up(values.size(), alignment)), values.size())
                       .template as<T>();
    write(setup_.scoring, values.on_host(Access::read), to);
    return to;
  };
  model->scoring = {send(from.starts), send(from.inputs), send(from.weights), send(from.constants)};
  return model;
}

}  // namespace dsp::sorting
