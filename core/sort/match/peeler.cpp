#include "core/sort/match/peeler.h"

#include <cstring>

#include "core/device/transfers.h"

namespace dsp::sorting {
namespace {

/// The longest chain of changes that depend on each other. The last few rounds remove no spike.
constexpr std::uint32_t peel_rounds = 20, closing_rounds = 4;

}  // namespace

Peeler::Peeler(Stream& stream, Rate rate)
    : stream_(stream),
      dead_frames_(std::min<float>(kernels::peel_row, dead_time_s * rate.hz())),
      cells_(stream.device()),
      masks_(stream.device()) {
  for (std::uint32_t task = kernels::peel_start; task <= kernels::peel_list; ++task)
    kernels_.emplace_back(stream.device(), kernels::peel, std::max(task, kernels::peel_propose));
}

void Peeler::start(const Buffer<float>& scores, const Placement& placement, const Products& products) {
  if (std::exchange(pitch_, placement.pitch()) != placement.pitch()) collector_.emplace(stream_, pitch_, 2);
  const std::size_t rows = scores.size() / pitch_ / kernels::peel_row, plane = rows * placement.panels;
  const Buffer<float> cells = cells_.take<float>(rows * pitch_ * kernels::cell_floats);
  const Buffer<std::uint32_t> masks = masks_.take<std::uint32_t>(kernels::mask_planes * plane);
  const Buffer<std::uint32_t> found = collector_->new_list(rows * pitch_);
  fill(stream_, masks, 0);
  const auto run = [&](std::uint32_t task, std::uint32_t round) {
    Launch launch(stream_);
    launch.run(kernels_[task],
               {.scores = launch.out(scores),
                .products = launch.in(products.tables),
                .limits = launch.in(placement.limits),
                .units = launch.in(placement.units),
                .sources = launch.in(placement.sources),
                .cells = launch.out(cells),
                .masks = launch.out(masks),
                .found = launch.out(found),
                .rows = word(rows),
                .panels = placement.panels,
                .lags = products.lags,
                .zero_lag = products.zero_lag,
                .dead_time = dead_frames_,
                .round = round,
                .may_remove = word(round + closing_rounds < peel_rounds),
                .task = task},
               Grid::per_sample(rows * kernels::peel_row, pitch_, kernels::peel_row));
  };
  // Asking a GPU would cost more than its idle rounds do.
  const auto is_settled = [&] {
    return !stream_.device().info().is_asynchronous() &&
           std::ranges::all_of(masks.on_host(Access::read).subspan(kernels::mask_offering * plane, plane),
                               std::logical_not());
  };
  run(kernels::peel_start, 0);
  for (std::uint32_t round = 0; round < peel_rounds && !is_settled(); ++round) {
    for (const std::uint32_t task : {kernels::peel_choose, kernels::peel_apply, kernels::peel_propose})
      run(task, round);
  }
  run(kernels::peel_list, 0);
  collector_->submit(found, 0, 0);
  ++pending_;
}

std::vector<Spike> Peeler::finish() {
  Events events;
  collector_->collect(--pending_, events);
  struct More {
    std::uint32_t phase;
    float margin;
  };
  std::vector<Spike> spikes;
  for (std::size_t index = 0; const Event& event : events.records) {
    More more{};
    std::memcpy(&more, &events.more[sizeof more * index++], sizeof more);
    spikes.push_back({word(event.frame * kernels::spike_phases + more.phase), word(event.channel),
                      event.amplitude, more.margin});
  }
  // Two cells of a unit may have their spikes in one frame, and the kernel lists them in any order.
  std::ranges::sort(spikes, {}, [](const Spike& one) { return std::tuple(one.start, one.unit, one.scale); });
  return spikes;
}

}  // namespace dsp::sorting
