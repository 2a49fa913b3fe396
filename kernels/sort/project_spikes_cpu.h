// CPU code of project_spikes.k. Vectors run across each waveform's sites.

void run(const ProjectSpikesArgs& a, const Tile& tile) {
  for (std::size_t cut = tile.first_row; cut < tile.end_row; ++cut) {
    const WordsIn fields = a.cuts.sub(cut * projection_words);
    const FloatsIn x = a.x.sub(std::size_t{fields[0] / spike_phases} * a.channels + fields[1]),
                   filters = a.filters.sub(std::size_t{fields[0] % spike_phases} * a.span * basis_shapes);
    for_each_vector(0, fields[2], [&](std::size_t site, auto count) HWY_ATTR {
      Vector sums[basis_shapes];
      UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
      for (std::size_t t = 0; t < a.span; ++t) {
        const Vector values = load(x, t * a.channels + site, count);
        UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) {
          sums[k] = hn::MulAdd(splat(filters[t * basis_shapes + k]), values, sums[k]);
        }
      }
      float weights[basis_shapes][lanes];
      UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) hn::StoreU(sums[k], floats, weights[k]);
      for (std::size_t lane = 0; lane < count; ++lane) {
        for (std::size_t k = 0; k < basis_shapes; ++k)
          a.weights.put((fields[3] + site + lane) * basis_shapes + k, weights[k][lane]);
      }
    });
  }
}
