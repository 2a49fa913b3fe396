// CPU code of subtract_spikes.k. Vectors run across each spike's sites.

void run(const SubtractSpikesArgs& a, const Tile& tile) {
  const Frames frames(tile, subtraction_run, a.frames);
  for (std::size_t spike = a.overlaps[2 * tile.first_row]; spike < a.overlaps[2 * tile.end_row - 1];
       ++spike) {
    const WordsIn fields = a.spikes.sub(spike * subtraction_words);
    const std::size_t start = fields[0] / spike_phases, first = fields[1], sites = fields[2];
    const FloatsIn shapes = a.shapes.sub(std::size_t{fields[0] % spike_phases} * a.span * basis_shapes);
    for_each_vector(
        std::max<std::size_t>(first, tile.first_column),
        std::min<std::size_t>(first + sites, tile.end_column), [&](std::size_t channel, auto count) HWY_ATTR {
          Vector weights[basis_shapes];
          UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) {
            weights[k] = splat(std::bit_cast<float>(fields[4])) *
                         load(a.templates, fields[3] + k * sites + channel - first, count);
          }
          for (std::size_t frame = std::max(start, frames.first);
               frame < std::min(start + a.span, frames.end); ++frame) {
            Vector sum = load(a.x, frame * a.channels + channel, count);
            UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) {
              sum = hn::NegMulAdd(weights[k], splat(shapes[(frame - start) * basis_shapes + k]), sum);
            }
            store(a.x, frame * a.channels + channel, sum, count);
          }
        });
  }
}
