#include "core/ops/mixer.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {

using kernels::mix_panel;

void Mixer::set(const SparseMatrix& matrix) {
  std::vector<std::uint32_t> starts{0}, sources;
  std::vector<float> weights;
  for (std::size_t first = 0; first < matrix.size(); first += mix_panel) {
    const auto rows =
        std::span(matrix).subspan(first, std::min<std::size_t>(mix_panel, matrix.size() - first));
    std::vector<std::uint32_t> used;
    for (const SparseRow& row : rows) used.insert(used.end(), row.columns.begin(), row.columns.end());
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());

    const std::size_t start = sources.size(), end = start + round_up(used.size(), kernels::mix_step);
    sources.insert(sources.end(), used.begin(), used.end());
    sources.resize(end, used.empty() ? 0 : used.back());
    weights.resize(end * mix_panel);
    starts.push_back(static_cast<std::uint32_t>(end));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t term = 0; term < rows[row].columns.size(); ++term) {
        const auto entry = start + (std::ranges::lower_bound(used, rows[row].columns[term]) - used.begin());
        weights[entry * mix_panel + row] = static_cast<float>(rows[row].weights[term]);
      }
    }
  }
  starts_ = upload(stream_, starts);
  sources_ = upload(stream_, sources);
  weights_ = upload(stream_, weights);
}

void Mixer::run(const Block& block, const Block& result) const {
  const Grid grid = Grid::group_per_tile(block.frames(), result.channels, kernels::mix_frames, mix_panel);
  // A short block fills only a part of its tiles.
  const std::size_t terms =
      divide_up(sources_.size() * block.frames(), grid.columns * grid.rows * kernels::mix_frames);
  Launch launch(stream_);
  launch.run(mix_,
             {.x = launch.in(block.samples),
              .y = launch.out(result.samples),
              .starts = launch.in(starts_),
              .sources = launch.in(sources_),
              .weights = launch.in(weights_),
              .frames = static_cast<std::uint32_t>(block.frames()),
              .inputs = static_cast<std::uint32_t>(block.channels),
              .outputs = static_cast<std::uint32_t>(result.channels)},
             grid.costing(terms));
}

}  // namespace dsp
