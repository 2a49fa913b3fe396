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
  const std::size_t frames =
      round_up(context.is_live ? 1 : preferred_block_frames(channels, stream_.device().limits()),
               kernels::transpose_tile);
  const Cascade cascade = plan_cascade(filter.sections);
  upwards_.emplace(stream_, frames, cascade, SosFilter::Direction::forwards);
  downwards_.emplace(stream_, frames, cascade, SosFilter::Direction::backwards);
  // A short block leaves some lines as they were. They are filtered too, and must be finite.
  lines_ = {zeros<float>(stream_, frames * length), length};
  places_ = {Buffer<float>(stream_.device(), frames * length), frames};
  halfway_ = {Buffer<float>(stream_.device(), frames * length), frames};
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
  for (std::size_t done = 0; done < block.frames(); done += lines_.frames()) {
    const std::size_t count = std::min(lines_.frames(), block.frames() - done);
    first_.run(block.part(done, count), lines_.first(count));
    transpose(lines_, places_);
    for (const SpatialHighpass::Shank& shank : shanks_) {
      const Block own = places_.part(shank.first, shank.length), halfway = halfway_.first(shank.length);
      upwards_->restart(SosFilter::Start::steady);
      upwards_->run(own, halfway);
      downwards_->restart(SosFilter::Start::steady);
      downwards_->run(halfway, own);
    }
    transpose(places_, lines_);
    last_.run(lines_.first(count), result.part(done, count));
  }
}

}  // namespace dsp
