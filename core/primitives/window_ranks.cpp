#include "core/primitives/window_ranks.h"

#include <algorithm>

namespace dsp {

WindowRanks::WindowRanks(Stream& stream, std::size_t longest_window)
    : stream_(stream),
      transpose_(stream.device(), kernels::transpose),
      row_median_(stream, longest_window),
      rows_(stream.device()) {}

void WindowRanks::percentiles(const Block& block, std::size_t window, std::size_t hop, double percent,
                              const Block& result) {
  const double place = percent / 100 * static_cast<double>(window - 1);
  pick(block, window, hop, {word(std::ceil(place)), static_cast<float>(std::ceil(place) - place)}, false,
       result);
}

void WindowRanks::deviations(const Block& block, std::size_t window, std::size_t hop, const Block& result) {
  pick(block, window, hop, kernels::median_rank(word(window), kernels::statistic_median), true, result);
}

void WindowRanks::pick(const Block& block, std::size_t window, std::size_t hop, kernels::Rank rank,
                       bool is_deviation, const Block& result) {
  // Transposing only a few windows at a time, or a few channels of a long window, limits the scratch memory.
  const std::size_t fitting = stream_.device().limits().block_bytes / (window * sizeof(float)) + 1;
  const std::size_t max_columns = std::min(round_up(fitting, kernels::widest_vector), block.channels);
  const std::size_t max_windows = max_columns < block.channels ? 1 : divide_up(fitting, block.channels);

  Launch launch(stream_);
  for (std::size_t first = 0; first < result.frames(); first += max_windows) {
    const std::size_t windows = std::min(max_windows, result.frames() - first);
    for (std::size_t column = 0; column < block.channels; column += max_columns) {
      const std::size_t columns = std::min(max_columns, block.channels - column),
                        skip = first * hop * block.channels + column;
      const Buffer<float> rows = rows_.take<float>(windows * columns * window);
      const Buffer<float> picked = result.samples.view(first * block.channels + column, windows * columns);
      for (std::uint32_t is_distance = 0; is_distance < (is_deviation ? 2 : 1); ++is_distance) {
        launch.run(transpose_,
                   {.x = launch.in(block.samples.view(skip, block.samples.size() - skip)),
                    .y = launch.out(rows),
                    .medians = launch.in(picked),
                    .windows = word(windows),
                    .hop = word(hop),
                    .frames = word(window),
                    .channels = word(block.channels),
                    .columns = word(columns),
                    .is_distance = is_distance},
                   Grid::group_per_tile(windows * round_up(window, kernels::transpose_tile), columns,
                                        kernels::transpose_tile, kernels::transpose_tile)
                       .costing(8));
        row_median_.pick(rows, window, rank, picked);
      }
    }
  }
}

}  // namespace dsp
