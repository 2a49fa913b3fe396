// CPU code of site_energies.k. The samples are scattered, so there is nothing to vectorise.

void run(const SiteEnergiesArgs& a, const Tile& tile) {
  for (uint event = tile.first_row; event < tile.end_row; ++event) {
    for (uint slot = tile.first_column; slot < tile.end_column; ++slot)
      a.y.put(event * a.sites + slot, site_energy(a, event, slot));
  }
}
