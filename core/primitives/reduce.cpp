#include "core/primitives/reduce.h"

#include <algorithm>
#include <numeric>

namespace dsp {

Reducer::Pair Reducer::reduce(Pair items, kernels::ReduceArgs level, std::size_t length,
                              const Buffer<float>& result) {
  // After each level, the number of items in a segment is a power of two. Item p then covers the frames whose
  // index modulo that number is p.
  for (std::size_t count = length;;) {
    level.has_seconds = !items.second.empty();
    const std::size_t next = kernels::reduce_plan(level, count, stream_.device().limits());
    const std::size_t size = std::size_t{level.count} * next * level.channels;
    level.finishes = next == 1 && !result.empty();
    Pair made{result, {}};
    if (level.finishes == 0) {
      const Buffer<float> both = levels_.take<float>(2 * size);
      made = {both.view(0, size), both.view(size, size)};
    }
    Launch launch(stream_);
    level.firsts = launch.in(items.first);
    level.seconds = launch.in(items.second);
    level.first_results = launch.out(made.first);
    level.second_results = launch.out(made.second);
    level.samples = word(count * level.channels);
    level.width = word(next * level.channels);
    level.weight = static_cast<float>(word(length / count));
    level.heavier = word(length % count * level.channels);
    launch.run(kernel_, level, Grid::per_sample(level.count, level.width).costing(4 * count / next));
    if (next == 1) return made;
    items = made;
    count = next;
    level.segments = {1, word(next), 0};
  }
}

Reducer::Pair Reducer::pairs(const Block& block, kernels::Segments segments, std::size_t count,
                             std::size_t length, std::uint32_t measure) {
  return reduce(
      {block.samples},
      {.segments = segments, .count = word(count), .channels = word(block.channels), .measure = measure},
      length, {});
}

void Reducer::measure(const Block& block, std::size_t window, std::size_t hop, std::uint32_t measure,
                      const Block& result) {
  // Heavily overlapping windows are cut into tiles of gcd(window, hop) frames. Each tile is reduced once, and
  // the windows combine those partial results.
  std::size_t tile = std::gcd(window, hop);
  if (tile < 8 || window < 3 * hop) tile = 1;
  Pair items{block.samples};
  if (tile > 1)
    items = pairs(block, {1, word(tile), 0}, ((result.frames() - 1) * hop + window) / tile, tile, measure);

  // Windows go in batches to limit memory. The first level writes up to an eighth of what it reads, which for
  // overlapping windows can be far more than the block.
  const std::size_t length = window / tile, room = 4 * stream_.device().limits().block_bytes / sizeof(float);
  const std::size_t batch = std::max<std::size_t>(room / (length * block.channels), 1);
  for (std::size_t first = 0; first < result.frames(); first += batch) {
    const Block part = result.part(first, std::min(batch, result.frames() - first));
    const auto from_here = [&, skip = first * hop / tile * block.channels](const Buffer<float>& all) {
      return all.empty() ? all : all.view(skip, all.size() - skip);
    };
    reduce({from_here(items.first), from_here(items.second)},
           {.segments = {1, word(hop / tile), 0},
            .count = word(part.frames()),
            .channels = word(block.channels),
            .measure = measure},
           length, part.samples);
  }
}

}  // namespace dsp
