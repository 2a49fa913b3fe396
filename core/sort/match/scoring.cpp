#include "core/sort/match/scoring.h"

#include "core/device/transfers.h"

namespace dsp::sorting {

MatrixMultiply precision_matrix(Stream& stream, const SpatialNoise& noise,
                                std::span<const std::uint32_t> columns, std::size_t channels) {
  const BandMatrix& band = noise.precision();
  SparseMatrix matrix(columns.size());
  for (std::uint32_t row = 0; row < columns.size(); ++row) {
    for (std::uint32_t site = band.columns(row).first; site < band.columns(row).end; ++site)
      matrix[row].add(columns[site], band(row, site));
  }
  MatrixMultiply precision(stream);
  precision.set(matrix, channels);
  return precision;
}

Scoring::Scoring(Stream& stream)
    : stream_(stream),
      filter_bank_(stream.device(), kernels::filter_bank),
      mix_(stream.device(), kernels::mix_channels),
      weighted_(stream.device()),
      filtered_(stream.device()),
      scores_(stream.device()) {}

void Scoring::set_scene(const Scene& scene) {
  sites_ = scene.sites.count();
  const BasisWindow& window = scene.basis.window;
  std::vector<float> taps(window.scored_length * kernels::bank_pitch);
  for (int tap = 0; tap < window.scored_length; ++tap)
    std::copy_n(&scene.basis.filters(window.first_scored + tap, 0), scored_shapes,
                &taps[tap * kernels::bank_pitch]);
  taps_ = upload(stream_, taps);
}

Buffer<float> Scoring::score(const Block& window, const MatrixMultiply& precision, const ScoreWeights& units,
                             std::size_t frames) {
  const std::size_t width = sites_ * scored_shapes, taps = taps_.size() / kernels::bank_pitch,
                    pitch = units.constants.size();
  const DeviceLimits& limits = stream_.device().limits();
  const Block scores{scores_.take<float>(frames * pitch), pitch};
  const std::size_t strip = cached_block_frames(width, limits), run = kernels::mix_plan(false, limits).run;
  for (std::size_t first = 0, count = 0; first < frames; first += count) {
    count = std::min(strip, frames - first);
    const Block weighted{weighted_.take<float>((count + taps) * sites_), sites_};
    precision.run(window.part(first, count + taps), weighted);
    const Buffer<float> filtered = filtered_.take<float>(count * width);
    Launch launch(stream_);
    launch.run(filter_bank_,
               {.x = launch.in(weighted.samples),
                .y = launch.out(filtered),
                .taps = launch.in(taps_),
                .frames = word(count),
                .channels = word(sites_),
                .span = word(taps)},
               Grid::per_sample(count, sites_, kernels::bank_run).costing(taps * scored_shapes));
    launch.run(mix_,
               {.x = launch.in(filtered),
                .y = launch.out(scores.part(first, count).samples),
                .starts = launch.in(units.starts),
                .sources = launch.in(units.inputs),
                .weights = launch.in(units.weights),
                .constants = launch.in(units.constants),
                .frames = word(count),
                .inputs = word(width),
                .outputs = word(pitch),
                .together = 1,
                .run = word(run)},
               Grid::group_per_tile(count, pitch, run, kernels::unit_panel)
                   .costing(units.inputs.size() * kernels::unit_panel / pitch));
  }
  return scores.samples;
}

}  // namespace dsp::sorting
