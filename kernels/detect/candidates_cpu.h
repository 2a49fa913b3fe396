// CPU code of candidates.k. Few samples pass the threshold, so vectors test only that, and scalar code checks
// each sample that passes.

void run(const CandidatesArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      store(a.candidate_bits, row * a.channels + channel, hn::Zero(words), count);
    });
  }
  Frames frames(tile, candidates_run, a.end);
  frames.first = std::max<std::size_t>(frames.first, a.first);
  if (frames.first >= frames.end) return;

  const auto judge = [&](std::size_t index) {
    const std::size_t frame = index / a.channels, channel = index % a.channels;
    const float value = a.x[index], before = a.x[index - a.channels], after = a.x[index + a.channels];
    const bool is_peak = value < 0 ? a.finds_negative != 0 && value < before && value <= after
                                   : a.finds_positive != 0 && value > before && value >= after;
    const std::size_t word = frame / candidates_run * a.channels + channel;
    if (is_peak) a.candidate_bits.put(word, a.candidate_bits[word] | 1U << frame % candidates_run);
  };
  const FloatsOut thresholds = scratch<0>(a.channels + widest_vector);
  for (Frames part = frames; part.first < frames.end; part.first = part.end) {
    const std::size_t piece = row_of(a.pieces, static_cast<uint>(part.first), noise_piece);
    part.end = piece == a.pieces.last ? frames.end
                                      : std::min((piece + 1) * noise_piece - a.pieces.phase, frames.end);
    for_each_vector(0, a.channels, [&](std::size_t channel, auto count) HWY_ATTR {
      store(thresholds, channel,
            load(a.factors, channel, count) * load(a.levels, piece * a.channels + channel, count), count);
    });
    for (std::size_t place = 0; place < widest_vector; ++place)
      thresholds.put(a.channels + place, thresholds[place]);
    for_each_sample_vector(
        tile, part, a.channels, [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
          for_each_true(hn::Abs(load(a.x, index, count)) >= load(thresholds, channel), index, judge);
        });
  }
}
