#include "core/primitives/matching_pursuit.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {
namespace {

/// The number of rounds, which is the longest chain of overlapping, successively smaller spikes that is
/// resolved.
constexpr std::size_t pursuit_rounds = 24;

}  // namespace

MatchingPursuit::MatchingPursuit(Stream& stream, const std::vector<UnitTemplate>& units, std::size_t channels,
                                 double prior)
    : stream_(stream),
      frames_(units[0].temporal[0].size()),
      rank_(units[0].temporal.size()),
      in_space_(stream),
      over_ranks_(stream),
      in_time_(stream, frames_),
      kernel_(stream.device(), kernels::matching_pursuit),
      prior_(static_cast<float>(prior)),
      parts_(stream.device()),
      correlations_(stream.device()),
      cells_(stream.device()),
      collector_(stream, units.size()) {
  // The units of each SVD component are padded to whole panels of the matrix kernel, so that no panel needs
  // inputs from both ends of the probe.
  const std::size_t pitch = round_up(units.size(), kernels::mix_panel);
  SparseMatrix spatial(rank_ * pitch), sums(units.size());
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    energies_.push_back(units[unit].energy);
    for (std::size_t rank = 0; rank < rank_; ++rank) {
      spatial[rank * pitch + unit] = units[unit].spatial[rank];
      sums[unit].add(rank * pitch + unit, 1);
    }
  }
  in_space_.set(spatial, channels);
  over_ranks_.set(sums, spatial.size());
  in_time_.set(spatial.size(), [&](std::size_t tap, std::size_t column) {
    return column % pitch < units.size() ? units[column % pitch].temporal[column / pitch].rbegin()[tap] : 0;
  });
  const Overlaps overlaps = find_overlaps(units, stream.device().arena());
  starts_ = upload(stream, overlaps.starts);
  others_ = upload(stream, overlaps.others);
  products_ = upload(stream, overlaps.products);
}

void MatchingPursuit::set_thresholds(const std::vector<double>& thresholds) {
  std::vector<float> limits;
  for (std::size_t unit = 0; unit < thresholds.size(); ++unit)
    limits.insert(limits.end(), {static_cast<float>(energies_[unit]), static_cast<float>(thresholds[unit])});
  rewrite(stream_, limits, limits_);
}

Buffer<float> MatchingPursuit::correlate(const Block& window) {
  const std::size_t units = energies_.size(), width = rank_ * round_up(units, kernels::mix_panel),
                    starts = window.frames() - span() + 1;
  const Block correlations{correlations_.take<float>(starts * units), units};
  const std::size_t max_starts =
      std::max(preferred_block_frames(width, stream_.device().limits()), 8 * span());
  for (std::size_t first = 0; first < starts; first += max_starts) {
    const std::size_t count = std::min(max_starts, starts - first), size = (count + span() - 1) * width;
    const Block mixed{parts_.take<float>(size), width},
        filtered = Block{parts_.take<float>(size), width}.first(count);
    in_space_.run(window.part(first, mixed.frames()), mixed);
    in_time_.run(mixed, filtered);
    over_ranks_.run(filtered, correlations.part(first, count));
  }
  return correlations.samples;
}

std::vector<Event> MatchingPursuit::find(const Block& window) {
  const Buffer<float> correlations = correlate(window);
  const std::size_t units = energies_.size(), frames = correlations.size() / units;
  const Grid grid = Grid::per_sample(frames, units, frames_).costing(2);
  const std::size_t cells = grid.rows * units;
  const Buffer<float> state = cells_.take<float>(4 * cells);
  const Buffer<std::uint32_t> list = collector_.new_list(pursuit_rounds * cells);

  Launch launch(stream_);
  for (std::size_t step = 0; step < 2 * pursuit_rounds; ++step) {
    launch.run(kernel_,
               {.correlations = launch.out(correlations),
                .limits = launch.in(limits_),
                .starts = launch.in(starts_),
                .others = launch.in(others_),
                .products = launch.in(products_),
                .scores = launch.out(state.view(0, cells)),
                .candidates = launch.out(state.view(cells, 2 * cells).as<std::uint32_t>()),
                .gains = launch.out(state.view(3 * cells, cells)),
                .found = launch.out(list),
                .frames = word(frames),
                .units = word(units),
                .tile = word(frames_),
                .prior = prior_,
                .task = step == 0       ? kernels::pursuit_begin
                        : step % 2 == 1 ? kernels::pursuit_accept
                                        : kernels::pursuit_subtract},
               grid);
  }
  collector_.submit(list, window.first_frame + static_cast<std::int64_t>(span() - frames_), 0);
  Events found;
  collector_.collect(0, found);
  // A unit accepted twice at the same frame is one spike, with the sum of the gains. Sorting by gain too
  // makes that sum independent of the order in which the kernel listed them.
  std::ranges::sort(found.records, {}, [](const Event& event) {
    return std::tuple(event.frame, event.channel, event.amplitude);
  });
  std::vector<Event> spikes;
  for (const Event& event : found.records) {
    const bool is_again =
        !spikes.empty() && spikes.back().frame == event.frame && spikes.back().channel == event.channel;
    is_again ? static_cast<void>(spikes.back().amplitude += event.amplitude) : spikes.push_back(event);
  }
  return spikes;
}

}  // namespace dsp
