// CPU code of template_products.k. Vectors run across the targets. The number of lags is a multiple of 8.

void run(const TemplateProductsArgs& a, const Tile& tile) {
  constexpr std::size_t at_once = 8;
  for (std::size_t job = tile.first_row; job < tile.end_row; ++job) {
    const WordsIn fields = a.jobs.sub(job * product_job_words);
    for (std::size_t lane = 0; lane < unit_panel; lane += lanes) {
      Vector m[basis_shapes][scored_shapes];
      for (std::size_t j = 0; j < scored_shapes; ++j) {
        Vector sums[basis_shapes];
        UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
        for (std::size_t site = 0; site < fields[2]; ++site) {
          const Vector weights = load(a.targets, fields[1] + j * fields[3] + site * unit_panel + lane);
          UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) {
            sums[k] = hn::MulAdd(splat(a.sources[fields[0] + site * basis_shapes + k]), weights, sums[k]);
          }
        }
        UNROLL for (std::size_t k = 0; k < basis_shapes; ++k) m[k][j] = sums[k];
      }
      for (std::size_t lag = 0; lag < a.lags; lag += at_once) {
        Vector sums[at_once];
        UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
        for (std::size_t i = 0; i < shape_pairs; ++i) {
          UNROLL for (std::size_t n = 0; n < at_once; ++n) {
            sums[n] = hn::MulAdd(splat(a.lagged[(lag + n) * shape_pairs + i]),
                                 m[i / scored_shapes][i % scored_shapes], sums[n]);
          }
        }
        UNROLL for (std::size_t n = 0; n < at_once; ++n) {
          store(a.products, (job * a.lags + lag + n) * unit_panel + lane, sums[n]);
        }
      }
    }
  }
}
