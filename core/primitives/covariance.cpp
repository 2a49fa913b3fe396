#include "core/primitives/covariance.h"

#include <algorithm>
#include <set>

#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr std::uint32_t panel = kernels::covariance_panel;
constexpr std::size_t square = panel * panel;

std::uint32_t panel_of(std::uint32_t channel) { return channel / panel * panel; }
std::uint64_t pair_of(std::uint32_t lower, std::uint32_t upper) { return std::uint64_t{lower} << 32 | upper; }

}  // namespace

Covariance::Covariance(Stream& stream, const Neighbourhoods& neighbourhoods)
    : stream_(stream),
      column_sums_(stream.device(), kernels::column_sums),
      covariance_(stream.device(), kernels::covariance) {
  std::set<std::vector<std::uint32_t>> panel_sets;
  for (const auto& neighbours : neighbourhoods) {
    std::vector<std::uint32_t> panels;
    for (const std::uint32_t channel : neighbours) {
      if (panels.empty() || panels.back() != panel_of(channel)) panels.push_back(panel_of(channel));
    }
    panel_sets.insert(std::move(panels));
  }
  std::set<std::uint64_t> pairs;
  for (const auto& panels : panel_sets) {
    for (auto lower = panels.begin(); lower != panels.end(); ++lower) {
      for (auto upper = lower; upper != panels.end(); ++upper) pairs.insert(pair_of(*lower, *upper));
    }
  }
  pairs_.assign(pairs.begin(), pairs.end());
}

std::vector<float> Covariance::find_centres(const Block& frames) {
  const Grid grid = Grid::per_sample(frames.frames(), frames.channels, kernels::column_sums_run);
  const Buffer<float> on_device(stream_.device(), grid.rows * grid.columns);
  Launch launch(stream_);
  launch.run(column_sums_,
             {.x = launch.in(frames.samples),
              .sums = launch.out(on_device),
              .frames = word(frames.frames()),
              .channels = word(frames.channels)},
             grid);
  const std::vector<float> sums = download(stream_, on_device);
  std::vector<float> centres = download(stream_, frames.first(1).samples);

  residuals_.assign(frames.channels, 0);
  for (std::size_t index = 0; index < sums.size(); ++index)
    residuals_[index % frames.channels] += sums[index];
  for (std::size_t channel = 0; channel < frames.channels; ++channel) {
    const double mean = centres[channel] + residuals_[channel] / static_cast<double>(frames.frames());
    centres[channel] = static_cast<float>(mean);
    residuals_[channel] = mean - centres[channel];
  }
  return centres;
}

void Covariance::add_products(const Block& frames, const Buffer<float>& centres, std::size_t first_pair,
                              std::size_t pairs) {
  std::vector<std::uint32_t> panels;
  for (const std::uint64_t pair : std::span(pairs_).subspan(first_pair, pairs)) {
    panels.insert(panels.end(), {word(pair >> 32), word(pair)});
  }
  const std::size_t workers = pairs * kernels::covariance_workers;
  const std::size_t runs = divide_up(stream_.device().limits().busy_lanes, workers);
  const std::size_t run = std::clamp<std::size_t>(divide_up(frames.frames(), runs), 1024, 16384);
  const Grid grid = Grid::per_sample(frames.frames(), workers, run).costing(16);

  const Buffer<std::uint32_t> panel_list = upload(stream_, panels);
  const Buffer<float> on_device(stream_.device(), grid.rows * pairs * 2 * square);
  Launch launch(stream_);
  launch.run(covariance_,
             {.x = launch.in(frames.samples),
              .centres = launch.in(centres),
              .panels = launch.in(panel_list),
              .sums = launch.out(on_device),
              .frames = word(frames.frames()),
              .channels = word(frames.channels),
              .pairs = word(pairs),
              .run = word(run)},
             grid);
  const std::vector<float> sums = download(stream_, on_device);
  for (std::size_t part = 0; part < sums.size() / square; ++part) {
    double* const target = &products_[(first_pair + part / 2 % pairs) * square];
    for (std::size_t index = 0; index < square; ++index) target[index] += sums[part * square + index];
  }
}

void Covariance::measure(const Block& frames) {
  centres_ = find_centres(frames);
  const Buffer<float> centres = upload(stream_, centres_);
  products_.assign(pairs_.size() * square, 0);
  // Limits the memory for the partial sums of a large, dense matrix.
  constexpr std::size_t pairs_at_once = 512;
  for (std::size_t first = 0; first < pairs_.size(); first += pairs_at_once) {
    add_products(frames, centres, first, std::min(pairs_at_once, pairs_.size() - first));
  }
  for (double& product : products_) product /= static_cast<double>(frames.frames());
}

double Covariance::operator()(std::uint32_t first, std::uint32_t second) const {
  const auto [lower, upper] = std::minmax(first, second);
  const auto pair =
      std::ranges::lower_bound(pairs_, pair_of(panel_of(lower), panel_of(upper))) - pairs_.begin();
  return products_.at(pair * square + lower % panel * panel + upper % panel) -
         residuals_[lower] * residuals_[upper];
}

}  // namespace dsp
