// CPU code of track_noise.k. Vectors run across the channels.

#define MIN_OF hn::Min
#define MAX_OF hn::Max
#define CHOOSE hn::IfThenElse
#define CONSTANT(row) load(a.constants, (row) * a.channels + channel, count)

void run(const TrackNoiseArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      Vector v[noise_fold];
      UNROLL for (std::size_t k = 0; k < noise_fold; ++k) v[k] =
          load(a.x, (row * a.hop + k * a.stride) * a.channels + channel, count);
      TRACK_NOISE(Vector, splat)
      store(a.y, row * a.channels + channel, result, count);
    });
  }
}
