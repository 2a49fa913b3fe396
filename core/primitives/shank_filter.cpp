#include "core/primitives/shank_filter.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {

ShankFilter::ShankFilter(const OpContext& context, const SpatialHighpass& filter)
    : stream_(context.stream),
      first_(stream_),
      last_(stream_),
      transpose_(stream_.device(), kernels::transpose) {
  const std::size_t longest_for_matrix = kernels::transpose_plan(stream_.device().limits());
  const std::size_t channels = context.input.channels(), length = filter.line.size();
  if (std::ranges::all_of(filter.shanks,
                          [&](const auto& shank) { return shank.channels.size() <= longest_for_matrix; })) {
    first_.set(filter.matrix(), channels);
    return;
  }
  first_.set(filter.line, channels);
  last_.set(selection_matrix(filter.places), length);
  shanks_ = filter.shanks;
  const Cascade cascade = plan_cascade(filter.sections);
  const std::size_t most = context.is_live ? 1 : preferred_block_frames(channels, stream_.device().limits());
  for (std::size_t tiles = divide_up(most, kernels::transpose_tile); tiles > 0; tiles /= 8) {
    const std::size_t frames = tiles * kernels::transpose_tile;
    batches_.push_back(
        {.upwards = {stream_, frames, cascade, SosFilter::Direction::forwards},
         .downwards = {stream_, frames, cascade, SosFilter::Direction::backwards},
         // A short block leaves some lines as they were. They are filtered too, and must be finite.
         .lines = {zeros<float>(stream_, frames * length), length},
         .places = {Buffer<float>(stream_.device(), frames * length), frames},
         .halfway = {Buffer<float>(stream_.device(), frames * length), frames}});
  }
}

void ShankFilter::transpose(const Block& from, const Block& to) const {
  Launch launch(stream_);
  launch.run(transpose_,
             {.x = launch.in(from.samples),
              .y = launch.out(to.samples),
              .medians = launch.in(from.samples),
              .windows = 1,
              .hop = 0,
              .frames = word(from.frames()),
              .channels = word(from.channels),
              .columns = word(from.channels),
              .is_distance = 0},
             Grid::group_per_tile(round_up(from.frames(), kernels::transpose_tile), from.channels,
                                  kernels::transpose_tile, kernels::transpose_tile)
                 .costing(8));
}

void ShankFilter::run(const Block& block, const Block& result) {
  if (shanks_.empty()) return first_.run(block, result);
  auto batch = batches_.begin();
  for (std::size_t done = 0, count = 0; done < block.frames(); done += count) {
    const std::size_t left = block.frames() - done;
    while (batch + 1 != batches_.end() && 2 * left < batch->lines.frames()) ++batch;
    count = std::min(batch->lines.frames(), left);
    run(*batch, block.part(done, count), result.part(done, count));
  }
}

void ShankFilter::run(Batch& batch, const Block& block, const Block& result) {
  first_.run(block, batch.lines.first(block.frames()));
  transpose(batch.lines, batch.places);
  for (const SpatialHighpass::Shank& shank : shanks_) {
    const Block own = batch.places.part(shank.first, shank.length),
                halfway = batch.halfway.first(shank.length);
    batch.upwards.restart(SosFilter::Start::steady);
    batch.upwards.run(own, halfway);
    batch.downwards.restart(SosFilter::Start::steady);
    batch.downwards.run(halfway, own);
  }
  transpose(batch.places, batch.lines);
  last_.run(batch.lines.first(block.frames()), result);
}

}  // namespace dsp
