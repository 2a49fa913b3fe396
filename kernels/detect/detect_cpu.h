// CPU code of detect.k. Vectors skip the bitmap's words that have no candidates, which are nearly all.

bool is_beaten(const DetectArgs& a, uint frame, uint channel) {
  const float score = score_at(a, frame, channel);
  for (uint word = (frame - a.halo) / 32; word <= (frame + a.halo) / 32; ++word) {
    const uint in_halo = frames_of_word(word * 32, frame - a.halo, frame + a.halo + 1);
    for (uint entry = a.starts[channel]; entry < a.starts[channel + 1]; ++entry) {
      const uint other = a.neighbours[entry];
      for (uint rivals = a.candidate_bits[word * a.channels + other] & in_halo; rivals != 0;
           rivals &= rivals - 1) {
        const uint when = word * 32 + std::countr_zero(rivals);
        const float rival = score_at(a, when, other);
        if (rival > score || (rival == score && when < frame)) return true;
      }
    }
  }
  return a.checks_runs != 0 && is_drowned(a, frame, channel, score);
}

void judge_word(const DetectArgs& a, uint word) {
  const uint channel = word % a.channels, word_start = word / a.channels * 32;
  for (uint own = a.candidate_bits[word] & frames_of_word(word_start, a.first, a.end); own != 0;
       own &= own - 1) {
    const uint frame = word_start + std::countr_zero(own), index = frame * a.channels + channel;
    if (!is_beaten(a, frame, channel)) add_event(a.found, a.index_base + index, a.x[index], 0);
  }
}

void run(const DetectArgs& a, const Tile& tile) {
  for_each_sample_vector(tile, Frames(tile, 1, tile.end_row), a.channels,
                         [&](std::size_t first, std::size_t, auto count) HWY_ATTR {
                           if (hn::AllTrue(words, load(a.candidate_bits, first, count) == hn::Zero(words)))
                             return;
                           for (std::size_t word = first; word < first + count; ++word) {
                             if (a.candidate_bits[word] != 0) judge_word(a, word);
                           }
                         });
}
