#include "core/sort/live/stream_matcher.h"

#include <bit>

#include "core/device/transfers.h"

namespace dsp::sorting {
namespace {

constexpr std::int64_t search_step = kernels::bank_run,
                       edge_frames = std::int64_t{kernels::peel_edge_rows} * kernels::peel_row;
constexpr double decision_wait_s = 1.1e-3;
/// A spike's time may change by this much from one search to the next. If that puts it among the frames that
/// are decided, it gets the first that is not.
constexpr double max_lateness_s = 0.15e-3;

}  // namespace

Buffer<float> to_host(Stream& stream, const Buffer<float>& samples, Pool& pinned) {
  if (samples.is_host_visible()) return samples;
  const Buffer<float> on_host = pinned.take<float>(samples.size());
  copy(stream, samples, on_host);
  return on_host;
}

StreamMatcher::StreamMatcher(Stream& stream, Stream& host, const Signal& signal, const LostSamples& lost)
    : stream_(stream),
      lost_(lost),
      rate_(signal.rate),
      window_(rate_, true),
      wait_(rate_.frames(decision_wait_s)),
      searched_(static_cast<std::int64_t>(
          round_up(wait_ + search_step + rate_.frames(max_lateness_s), kernels::peel_row))),
      kept_(searched_ + edge_frames),
      scoring_(stream),
      peeler_(host, rate_),
      downloads_(stream.device(), Space::host),
      copies_(host.device()),
      signal_(stream, signal.channels()),
      samples_(Rows::Zero(static_cast<Eigen::Index>(std::bit_ceil(max_frames + kept_ + window_.length)),
                          static_cast<Eigen::Index>(signal.channels()))) {
  signal_.reserve(2 * samples_.rows());
}

std::size_t StreamMatcher::latency_frames() const {
  return window_.first_scored + window_.scored_length - window_.peak + search_step - 1 + wait_;
}

void StreamMatcher::set_model(std::shared_ptr<const LiveModel> model) {
  const Edition& edition = *model->edition;
  if (!model_) {
    scoring_.set_scene(edition.scene);
    shapes_ = at_each_phase(edition.scene.basis.shapes);
    filters_ = at_each_phase(edition.scene.basis.filters);
  }
  for (Found& found : settled_)
    found.spike.unit = std::ranges::find(edition.lineages, model_->edition->lineages[found.spike.unit]) -
                       edition.lineages.begin();
  std::erase_if(settled_, [&](const Found& found) { return found.spike.unit == edition.units.size(); });
  std::vector<double> rates_hz(edition.scene.sites.shanks.size());
  for (const Unit& unit : edition.units) rates_hz[unit.shank] += unit.id == Unit::hidden ? 0 : unit.rate_hz;
  jumps_.resize(rates_hz.size());
  for (std::size_t shank = 0; shank < jumps_.size(); ++shank) jumps_[shank].expect(rates_hz[shank]);
  model_ = std::move(model);
  if (!signal_.empty()) rescore();
}

void StreamMatcher::append_silence(std::int64_t first_frame, std::int64_t frames) {
  fill(stream_, signal_.extend(first_frame, frames).samples, 0);
  for (std::int64_t frame = first_frame; frame < first_frame + frames; ++frame)
    row_of(samples_, frame).setZero();
}

void StreamMatcher::begin_segment(std::int64_t first_frame) {
  decided_end_ = reported_end_ = first_frame;
  scored_end_ = first_frame - window_.first_scored - window_.scored_length;
  append_silence(scored_end_ - kept_, first_frame - scored_end_ + kept_);
  rescore();
}

void StreamMatcher::rescore() {
  if (!model_->placement) return;
  scores_.setZero(static_cast<Eigen::Index>(std::bit_ceil<std::size_t>(kept_ + model_->products.lags)),
                  model_->placement->pitch());
  scored_end_ -= kept_;
  take_scores(start_scores(), false);
  for (const Found& found : settled_) subtract(found);
}

Buffer<float> StreamMatcher::start_scores() {
  const Block all = signal_.all(), window = all.after(scored_end_ + window_.first_scored - all.first_frame);
  const std::int64_t frames =
      (static_cast<std::int64_t>(window.frames()) - window_.scored_length) / search_step * search_step;
  if (!model_->placement) {
    scored_end_ += frames;
    decided_end_ = std::max(decided_end_, scored_end_ + window_.peak - wait_);
  }
  if (!model_->placement || frames == 0) return {};
  return to_host(stream_, scoring_.score(window, model_->edition->precision, model_->scoring, frames),
                 downloads_);
}

void StreamMatcher::take_scores(const Buffer<float>& fresh, bool searches) {
  if (fresh.empty()) return;
  const Eigen::Map<const Rows> rows(fresh.on_host(Access::read).data(),
                                    static_cast<Eigen::Index>(fresh.size()) / scores_.cols(), scores_.cols());
  for (Eigen::Index row = 0; row < rows.rows();) {
    row_of(scores_, scored_end_ - kept_).setZero();
    row_of(scores_, scored_end_++) += rows.row(row++);
    if (searches && row % search_step == 0) search();
  }
}

Events StreamMatcher::push(const Block& block, const Buffer<float>& on_host) {
  if (signal_.empty()) begin_segment(block.first_frame);
  if (&block.samples.memory()->device() == &stream_.device()) {
    signal_.append(block);
  } else {
    write(stream_, on_host.on_host(Access::read), signal_.extend(block.first_frame, block.frames()).samples);
  }
  const Buffer<float> fresh = start_scores();
  const Eigen::Map<const Rows> rows(on_host.on_host(Access::read).data(),
                                    static_cast<Eigen::Index>(block.frames()), samples_.cols());
  for (Eigen::Index row = 0; row < rows.rows(); ++row)
    row_of(samples_, block.first_frame + row) = rows.row(row);
  take_scores(fresh, true);
  signal_.keep_last(block.end_frame() - scored_end_ + kept_);
  return events_before(decided_end_);
}

Events StreamMatcher::drain() {
  if (signal_.empty()) return {};
  const std::int64_t end_frame = signal_.all().end_frame();
  append_silence(end_frame, static_cast<std::int64_t>(latency_frames()));
  take_scores(start_scores(), true);
  Events events = events_before(end_frame);
  signal_.clear();
  settled_.clear();
  labelled_.clear();
  return events;
}

Events StreamMatcher::events_before(std::int64_t frame) {
  Events events{std::exchange(reported_end_, frame), frame};
  std::ranges::stable_sort(labelled_, {}, [](const SortedSpike& spike) {
    return std::pair(spike.event.frame, spike.event.channel);
  });
  const auto end =
      std::ranges::find_if(labelled_, [&](const SortedSpike& spike) { return spike.event.frame >= frame; });
  for (const SortedSpike& spike : std::span(labelled_.begin(), end)) spike.add_to(events);
  labelled_.erase(labelled_.begin(), end);
  totals_.spikes += events.records.size();
  return events;
}

void StreamMatcher::search() {
  // The search does not look at its first and last rows, but needs them. The last are yet to come.
  const std::int64_t first_frame = scored_end_ - kept_, decided_end = scored_end_ + window_.peak - wait_;
  const Buffer<float> copied = copies_.take<float>((kept_ + edge_frames) * scores_.cols());
  Eigen::Map<Rows> rows(copied.on_host(Access::write).data(), kept_ + edge_frames, scores_.cols());
  for (Eigen::Index row = 0; row < kept_; ++row) rows.row(row) = row_of(scores_, first_frame + row);
  rows.bottomRows(edge_frames).setZero();
  peeler_.start(copied, *model_->placement, model_->products);

  std::erase_if(settled_,
                [&](const Found& found) { return found.first_frame + window_.length < first_frame; });
  const auto known = std::ssize(settled_);
  std::vector<Found> open;
  for (Spike spike : peeler_.finish()) {
    const std::int64_t start = first_frame + spike.start / kernels::spike_phases;
    spike.start %= kernels::spike_phases;
    const int peak = std::clamp<int>(model_->edition->catalogue.peak_frame(spike.unit),
                                     window_.peak - wait_ / 2, window_.peak);
    (start + peak < decided_end ? settled_ : open).push_back({spike, start});
  }
  const Edition& edition = *model_->edition;
  for (auto found = settled_.begin() + known; found != settled_.end();) {
    const SiteRange sites = edition.catalogue.sites_to_cut(found->spike.unit, *model_->placement);
    const Waveform residual = residual_at(*found, sites, {settled_, open});
    const Misfit misfit(edition.scene.noise, residual);
    if (misfit.excess() > Misfit(edition.scene.noise, residual_at(*found, sites, {})).excess()) {
      found = settled_.erase(found);
    } else {
      subtract(*found);
      report(*found++, residual, misfit, open);
    }
  }
  decided_end_ = std::max(decided_end_, decided_end);
}

void StreamMatcher::subtract(const Found& found) {
  using Lanes = Eigen::Map<const Eigen::Matrix<float, 1, kernels::unit_panel>>;
  const auto& [tables, lags, zero_lag] = model_->products;
  const float* const products = tables.on_host(Access::read).data();
  const std::uint32_t* const targets = &model_->placement->units.on_host(
      Access::read)[std::size_t{found.spike.unit} * kernels::peel_unit_words];
  std::array<float, 4> weights{};
  for (std::uint32_t tap = 0; tap < weights.size(); ++tap)
    weights[tap] = found.spike.scale *
                   kernels::cubic_weight(static_cast<float>(found.spike.start) / kernels::spike_phases, tap);
  // The first tap of a frame has the lag `frame - origin`.
  const std::int64_t origin = found.first_frame - zero_lag - 1;
  for (std::uint32_t panel = 0; panel < targets[1]; ++panel) {
    for (std::int64_t frame = std::max(origin + 3, scored_end_ - kept_); frame < origin + lags; ++frame) {
      const float* const first =
          products + (std::int64_t{targets[2] + panel} * lags + frame - origin) * kernels::unit_panel;
      const auto tap = [&](std::ptrdiff_t index) {
        return weights[index] * Lanes(first - index * kernels::unit_panel);
      };
      row_of(scores_, frame)
          .segment<kernels::unit_panel>(Eigen::Index{targets[0] + panel} * kernels::unit_panel) -=
          tap(0) + tap(1) + tap(2) + tap(3);
    }
  }
}

void StreamMatcher::report(Found& found, const Waveform& residual, const Misfit& misfit,
                           std::span<const Found> open) {
  const Catalogue& catalogue = model_->edition->catalogue;
  const std::uint32_t unit = found.spike.unit;
  const std::int64_t frame = found.first_frame + (2 * found.spike.start >= kernels::spike_phases ? 1 : 0) +
                             catalogue.peak_frame(unit);
  const auto fired_within = [&](double seconds) {
    return std::count_if(settled_.data(), &found, [&](const Found& other) {
      return other.spike.unit == unit &&
             std::abs(found.first_frame - other.first_frame) <= rate_.frames(seconds);
    });
  };
  if (!catalogue.shows(unit) || frame < decided_end_ - rate_.frames(max_lateness_s) ||
      fired_within(dead_time_s) > 0)
    return;
  const Scene& scene = model_->edition->scene;
  const SiteRange sites = residual.range;
  const std::int64_t first_scored = found.first_frame + window_.first_scored;
  if (lost_.touch(scene, sites, {first_scored, first_scored + window_.scored_length})) return;
  const float energy = found.spike.energy(*model_->placement);
  // No cell fires a third time so soon.
  const bool is_artefact =
      fired_within(3e-3) >= 2 || misfit.is_artefact(energy) || is_widespread(unit, frame);
  found.is_foreign = is_artefact || misfit.is_foreign(energy, model_->usual_excesses[unit]);
  // The noise may have risen since the learner last measured it.
  const bool is_good = !misfit.drowns(energy) && !is_in_artefact(found, sites, open);
  JumpWatch& jump = jumps_[model_->edition->units[unit].shank];
  jump.add(rate_.seconds(frame), is_good);
  if (is_artefact) ++totals_.dropped;
  if (is_good && !jump.has_jumped()) {
    labelled_.push_back(
        catalogue.label(found.spike, std::max(frame, decided_end_), *model_->placement, residual));
  }
}

bool StreamMatcher::is_in_artefact(const Found& found, SiteRange sites, std::span<const Found> open) const {
  const Placement& placement = *model_->placement;
  const auto spoils = [&](const Found& other) {
    return (other.is_foreign || other.spike.scale >= kernels::max_spike_scale) &&
           2 * other.spike.energy(placement) > found.spike.energy(placement) &&
           std::abs(other.first_frame - found.first_frame) <= window_.scored_length &&
           !(model_->edition->catalogue.sites_to_cut(other.spike.unit, placement) & sites).empty();
  };
  return std::ranges::any_of(settled_, spoils) || std::ranges::any_of(open, spoils);
}

bool StreamMatcher::is_widespread(std::uint32_t unit, std::int64_t frame) const {
  // Noise that the sites share often reaches 3 standard deviations on all of them at once.
  constexpr float reach_um = 100, min_deviations = 4;
  constexpr std::uint32_t min_far_sites = 4;
  const Edition& edition = *model_->edition;
  const Sites& sites = edition.scene.sites;
  const Unit& own = edition.units[unit];
  const SiteRange near = sites.around(own.shank, own.y_um + model_->placement->drifts_um[unit], reach_um);
  const auto row = row_of(samples_, frame);
  const auto is_shared_in = [&](SiteRange range) {
    float peak = 0;
    for (std::uint32_t site = range.first; site < range.end; ++site) {
      if (!edition.scene.is_bad[site]) peak = std::max(peak, std::abs(row[sites.channels[site]]));
    }
    std::uint32_t sharing = 0;
    for (std::uint32_t site = range.first; site < range.end; ++site) {
      const std::uint32_t channel = sites.channels[site];
      const double least = std::max<double>(peak / 4, min_deviations * edition.sorted->noise[channel]);
      if (!near.holds(site) && std::abs(row[channel]) > least) ++sharing;
    }
    const std::uint32_t far = range.size() - near.size();
    return far >= min_far_sites && 2 * sharing > far;
  };
  return is_shared_in(sites.shanks[own.shank]) || is_shared_in({0, sites.count()});
}

Waveform StreamMatcher::residual_at(const Found& found, SiteRange sites,
                                    std::initializer_list<std::span<const Found>> fits) const {
  const Placement& placement = *model_->placement;
  const std::vector<std::uint32_t>& channels = model_->edition->scene.sites.channels;
  // A phase spreads the filters by a few frames.
  const int first = std::max(window_.first_scored - 3, 0),
            end = window_.first_scored + window_.scored_length + 3;
  Eigen::MatrixXf cut =
      Eigen::MatrixXf::NullaryExpr(end - first, sites.size(), [&](Eigen::Index frame, Eigen::Index site) {
        return row_of(samples_, found.first_frame + first + frame)[channels[sites.first + site]];
      });
  for (const std::span<const Found> others : fits) {
    for (const auto& [spike, first_frame, is_foreign] : others) {
      const Waveform& known = placement.templates[spike.unit].plain;
      const SiteRange both = known.range & sites;
      const std::int64_t later = first_frame - found.first_frame, from = std::max<std::int64_t>(first, later),
                         to = std::min<std::int64_t>(end, later + window_.length);
      if (both.empty() || from >= to) continue;
      cut.block(from - first, both.first - sites.first, to - from, both.size()).noalias() -=
          spike.scale * shapes_[spike.start].middleRows(from - later, to - from) *
          Eigen::Map<const Eigen::MatrixXf>(known[both.first].data(), basis_shapes, both.size());
    }
  }
  Waveform residual(sites);
  Eigen::Map<Eigen::MatrixXf>(residual.shapes[0].data(), basis_shapes, sites.size())
      .topRows(scored_shapes)
      .noalias() = filters_[found.spike.start].block(first, 0, end - first, scored_shapes).transpose() * cut;
  return residual;
}

}  // namespace dsp::sorting
