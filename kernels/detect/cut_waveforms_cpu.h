// CPU code of cut_waveforms.k. The samples are scattered, so there is nothing to vectorise.

void run(const CutWaveformsArgs& a, const Tile& tile) {
  for (uint event = tile.first_row; event < tile.end_row; ++event) {
    const uint index = a.indices[event], own = index % a.channels;
    const float shift = shift_of(a, index);
    const FloatsOut record = a.y.sub(std::size_t{event} * (a.frames * a.sites + 1));
    if (tile.first_column == 0) record.put(0, shift);
    for (uint place = tile.first_column, frame = place / a.sites, slot = place % a.sites;
         place < tile.end_column; ++place) {
      const uint site = a.neighbours[own * a.sites + slot];
      record.put(1 + place,
                 site == no_site
                     ? 0
                     : shifted_sample(a, index - own + site + (frame - a.before) * a.channels, shift));
      if (++slot == a.sites) slot = 0, ++frame;
    }
  }
}
