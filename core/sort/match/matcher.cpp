#include "core/sort/match/matcher.h"

#include <cstring>

#include "core/base/error.h"
#include "core/device/transfers.h"

namespace dsp::sorting {
namespace {

using kernels::peel_row;
using kernels::unit_panel;

/// The longest chain of changes that depend on each other. The last few rounds remove no spike.
constexpr std::uint32_t peel_rounds = 20, closing_rounds = 4;
constexpr double dead_time_s = 0.4e-3;

SparseMatrix sparse_form(const BandMatrix& band, std::uint32_t size) {
  SparseMatrix matrix(size);
  for (std::uint32_t row = 0; row < size; ++row) {
    for (std::uint32_t column = band.columns(row).first; column < band.columns(row).end; ++column)
      matrix[row].add(column, band(row, column));
  }
  return matrix;
}

/// No cell fires four times within 3 ms. Where a unit does, an artefact is being fitted with many spikes.
/// Those of much larger units are kept, since a crowd of small cells looks the same.
void drop_artefacts(Matched& matched, const std::vector<const Unit*>& units, Rate rate) {
  std::vector<Spike>& spikes = matched.spikes;
  const std::vector<Scorer>& templates = matched.placement->templates;
  const auto reach = word(rate.frames(3e-3) * kernels::spike_phases);
  constexpr float reach_um = 150;
  std::vector<std::vector<std::uint32_t>> starts(units.size());
  std::vector<bool> is_dropped(spikes.size());
  for (const Spike& spike : spikes) {
    std::vector<std::uint32_t>& own = starts[spike.unit];
    own.push_back(spike.start);
    if (own.size() < 4 || spike.start - own[own.size() - 4] > reach) continue;
    const Unit& unit = *units[spike.unit];
    for (auto other = std::ranges::lower_bound(spikes, spike.start - std::min(spike.start, 2 * reach), {},
                                               &Spike::start);
         other != spikes.end() && other->start < spike.start + reach; ++other) {
      if (templates[other->unit].energy < 3 * templates[spike.unit].energy &&
          units[other->unit]->shank == unit.shank &&
          std::abs(units[other->unit]->y_um - unit.y_um) < reach_um)
        is_dropped[other - spikes.begin()] = true;
    }
  }
  std::erase_if(spikes, [&](const Spike& spike) { return is_dropped[&spike - spikes.data()]; });
}

}  // namespace

Matcher::Matcher(Stream& stream, const Scene& scene)
    : stream_(stream),
      scene_(scene),
      lagged_(scene.basis),
      lags_(round_up(lagged_.end_lag() - lagged_.first_lag() + 2 * kernels::peel_padding, 8)),
      zero_lag_(kernels::peel_padding - lagged_.first_lag()),
      placer_(stream, scene, lagged_),
      precision_(stream),
      filter_bank_(stream.device(), kernels::filter_bank),
      mix_(stream.device(), kernels::mix_channels),
      template_products_(stream.device(), kernels::template_products),
      weighted_(stream.device()),
      filtered_(stream.device()),
      scores_(stream.device()),
      cells_(stream.device()),
      masks_(stream.device()),
      product_pool_(stream.device()) {
  for (std::uint32_t task = kernels::peel_start; task <= kernels::peel_list; ++task)
    peel_.emplace_back(stream.device(), kernels::peel, std::max(task, kernels::peel_propose));
  precision_.set(sparse_form(scene.noise.precision(), scene.sites.count()), scene.sites.count());

  const BasisWindow& window = scene.basis.window;
  std::vector<float> taps(window.scored_length * kernels::bank_pitch), tables(lags_ * kernels::shape_pairs);
  for (int tap = 0; tap < window.scored_length; ++tap)
    std::copy_n(&scene.basis.filters(window.first_scored + tap, 0), scored_shapes,
                &taps[tap * kernels::bank_pitch]);
  for (int lag = lagged_.first_lag(); lag < lagged_.end_lag(); ++lag)
    std::copy_n(lagged_.at(lag).data(), kernels::shape_pairs,
                &tables[(zero_lag_ + lag) * kernels::shape_pairs]);
  taps_ = upload(stream, taps);
  lagged_tables_ = upload(stream, tables);
}

void Matcher::set_units(std::vector<const Unit*> units) {
  if (units.size() > max_units)
    fail(ErrorCode::settings, "{} units are more than the limit of {}; sort one shank at a time",
         units.size(), max_units);
  pitch_ = round_up(units.size(), unit_panel);
  collector_.emplace(stream_, pitch_, 2);
  placer_.set_units(std::move(units));
}

void Matcher::start(const Block& window, double time_s) {
  const std::shared_ptr<const Placement> placement = pending_.emplace_back(placer_.at(time_s));
  if (std::exchange(multiplied_, placement) != placement) multiply_templates(*placement);
  const std::size_t rows = (window.frames() - scene_.basis.window.length) / peel_row;
  peel(score(window, *placement, rows * peel_row), *placement, rows);
}

void Matcher::multiply_templates(const Placement& placement) {
  products_ = {};
  products_ = product_pool_.take<float>(std::size_t{placement.jobs} * lags_ * unit_panel);
  Launch launch(stream_);
  launch.run(template_products_,
             {.jobs = launch.in(placement.product_jobs),
              .sources = launch.in(placement.weighted),
              .targets = launch.in(placement.weights),
              .lagged = launch.in(lagged_tables_),
              .products = launch.out(products_),
              .count = placement.jobs,
              .lags = lags_},
             Grid::per_sample(placement.jobs, unit_panel).costing(lags_ * kernels::shape_pairs));
}

Buffer<float> Matcher::score(const Block& window, const Placement& placement, std::size_t frames) {
  const std::size_t sites = window.channels, width = sites * scored_shapes,
                    taps = scene_.basis.window.scored_length;
  const DeviceLimits& limits = stream_.device().limits();
  const Block scores{scores_.take<float>(frames * pitch_), pitch_};
  const std::size_t strip = cached_block_frames(width, limits), run = kernels::mix_plan(false, limits).run;
  for (std::size_t first = 0, count = 0; first < frames; first += count) {
    count = std::min(strip, frames - first);
    const Block weighted{weighted_.take<float>((count + taps) * sites), sites};
    precision_.run(window.part(first + scene_.basis.window.first_scored, count + taps), weighted);
    const Buffer<float> filtered = filtered_.take<float>(count * width);
    Launch launch(stream_);
    launch.run(filter_bank_,
               {.x = launch.in(weighted.samples),
                .y = launch.out(filtered),
                .taps = launch.in(taps_),
                .frames = word(count),
                .channels = word(sites),
                .span = word(taps)},
               Grid::per_sample(count, sites, kernels::bank_run).costing(taps * scored_shapes));
    launch.run(mix_,
               {.x = launch.in(filtered),
                .y = launch.out(scores.part(first, count).samples),
                .starts = launch.in(placement.starts),
                .sources = launch.in(placement.inputs),
                .weights = launch.in(placement.weights),
                .constants = launch.in(placement.constants),
                .frames = word(count),
                .inputs = word(width),
                .outputs = pitch_,
                .together = 1,
                .run = word(run)},
               Grid::group_per_tile(count, pitch_, run, unit_panel)
                   .costing(placement.inputs.size() / placement.panels));
  }
  return scores.samples;
}

void Matcher::peel(const Buffer<float>& scores, const Placement& placement, std::size_t rows) {
  const Buffer<float> cells = cells_.take<float>(rows * pitch_ * kernels::cell_floats);
  const Buffer<std::uint32_t> masks =
      masks_.take<std::uint32_t>(kernels::mask_planes * rows * placement.panels);
  const Buffer<std::uint32_t> found = collector_->new_list(rows * pitch_);
  fill(stream_, masks, 0);
  const auto run = [&](std::uint32_t task, std::uint32_t round) {
    Launch launch(stream_);
    launch.run(peel_[task],
               {.scores = launch.out(scores),
                .products = launch.in(products_),
                .limits = launch.in(placement.limits),
                .units = launch.in(placement.units),
                .sources = launch.in(placement.sources),
                .cells = launch.out(cells),
                .masks = launch.out(masks),
                .found = launch.out(found),
                .rows = word(rows),
                .panels = placement.panels,
                .lags = lags_,
                .zero_lag = zero_lag_,
                .dead_time = std::min<float>(peel_row, dead_time_s * scene_.rate.hz()),
                .round = round,
                .may_remove = word(round + closing_rounds < peel_rounds),
                .task = task},
               Grid::per_sample(rows * peel_row, pitch_, peel_row));
  };
  run(kernels::peel_start, 0);
  for (std::uint32_t round = 0; round < peel_rounds; ++round) {
    for (const std::uint32_t task : {kernels::peel_choose, kernels::peel_apply, kernels::peel_propose})
      run(task, round);
  }
  run(kernels::peel_list, 0);
  collector_->submit(found, 0, 0);
}

Matched Matcher::finish() {
  Matched matched{std::move(pending_.front())};
  pending_.pop_front();
  Events events;
  collector_->collect(pending_.size(), events);
  struct More {
    std::uint32_t phase;
    float margin;
  };
  for (std::size_t index = 0; const Event& event : events.records) {
    More more{};
    std::memcpy(&more, &events.more[sizeof more * index++], sizeof more);
    matched.spikes.push_back({word(event.frame * kernels::spike_phases + more.phase), word(event.channel),
                              event.amplitude, more.margin});
  }
  // Two cells of a unit may have their spikes in one frame, and the kernel lists them in any order.
  std::ranges::sort(matched.spikes, {},
                    [](const Spike& one) { return std::tuple(one.start, one.unit, one.scale); });
  drop_artefacts(matched, placer_.units(), scene_.rate);
  matched.dropped = events.records.size() - matched.spikes.size();
  return matched;
}

}  // namespace dsp::sorting
