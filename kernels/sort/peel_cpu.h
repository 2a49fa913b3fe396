// CPU code of peel.k. Vectors run across a panel's units.

HWY_INLINE void propose_in_panel(const PeelArgs& a, uint row, uint panel) {
  const std::size_t pitch = std::size_t{a.panels} * unit_panel;
  uint bits = 0;
  for (const uint plane : {mask_occupied, mask_offering, mask_changed})
    bits |= a.masks[mask_index(a, plane, row, panel)];
  for (std::size_t lane = 0; lane < unit_panel; lane += lanes) {
    const std::size_t unit = panel * unit_panel + lane;
    Vector top = load(a.scores, row * pitch * peel_row + unit);
    UNROLL for (std::size_t n = 1; n < peel_row; ++n) {
      top = hn::Max(top, load(a.scores, (row * peel_row + n) * pitch + unit));
    }
    for_each_true(top >= load(a.limits, limit_score * pitch + unit), lane,
                  [&](std::size_t place) { bits |= 1U << place; });
  }
  for (; bits != 0; bits &= bits - 1) propose_in_cell(a, row, panel * unit_panel + lowest_bit(bits));
}

HWY_INLINE void add_to_row(const PeelArgs& a, uint source, float time, float scale, uint row) {
  const std::size_t pitch = std::size_t{a.panels} * unit_panel;
  const uint first = a.units[source * peel_unit_words] * unit_panel,
             end = first + a.units[source * peel_unit_words + 1] * unit_panel;
  if (scale == 0 || first_product(a, source, time, row, first) == ~0U) return;
  Vector weights[4];
  UNROLL for (uint tap = 0; tap < 4; ++tap) weights[tap] =
      splat(scale * cubic_weight(time - floor(time), tap));
  for (uint unit = first; unit < end; unit += lanes) {
    const FloatsIn table = a.products.sub(first_product(a, source, time, row, unit));
    Vector products[4];
    UNROLL for (std::size_t n = 0; n < 3; ++n) products[n] = load(table, n * unit_panel);
    UNROLL for (std::size_t n = 0; n < peel_row; ++n) {
      products[(n + 3) % 4] = load(table, (n + 3) * unit_panel);
      const std::size_t index = (row * peel_row + n) * pitch + unit;
      Vector sum = load(a.scores, index);
      UNROLL for (std::size_t tap = 0; tap < 4; ++tap) {
        sum = hn::MulAdd(weights[tap], products[(n + 3 - tap) % 4], sum);
      }
      store(a.scores, index, sum);
    }
  }
}

/// Calls `visit(row, unit)` for each cell of these rows that has the mark.
template <class Visit>
HWY_INLINE void for_each_marked(const PeelArgs& a, uint plane, uint first_row, uint end_row,
                                const Visit& visit) {
  const uint start = mask_index(a, plane, 0, 0);
  for (uint index = first_row * a.panels; index < end_row * a.panels; ++index) {
    for (uint bits = a.masks[start + index]; bits != 0; bits &= bits - 1)
      visit(index / a.panels, index % a.panels * unit_panel + lowest_bit(bits));
  }
}

/// A tile applies every change that reaches its rows, to those rows only.
HWY_INLINE void apply_in_rows(const PeelArgs& a, uint first, uint end) {
  const uint before = rows_before(a), after = rows_after(a);
  for (uint index = mask_index(a, mask_due + (a.round + 1) % 2, first, 0), n = (end - first) * a.panels;
       n-- > 0;)
    a.masks.put(index + n, 0);
  for_each_marked(a, mask_changed, first - std::min(first, after), std::min(end + before, a.rows),
                  [&](uint row, uint source) HWY_ATTR {
                    const FloatsIn cell = a.cells.sub(cell_index(a, row, source));
                    for (uint near = std::max(row - std::min(row, before), first);
                         near < std::min(row + after + 1, end); ++near) {
                      add_to_row(a, source, cell[cell_old_time], cell[cell_old_scale], near);
                      add_to_row(a, source, cell[cell_time], -cell[cell_scale], near);
                    }
                  });
}

void run(const PeelArgs& a, const Tile& tile) {
  // Whole rows go to the tile that has their first column.
  if (tile.first_column > 0) return;
  if (a.task == peel_apply) {
    apply_in_rows(a, tile.first_row, tile.end_row);
  } else if (a.task == peel_choose) {
    for_each_marked(a, mask_offering, tile.first_row, tile.end_row,
                    [&](uint row, uint unit) HWY_ATTR { choose_in_cell(a, row, unit); });
  } else if (a.task == peel_list) {
    for_each_marked(a, mask_occupied, tile.first_row, tile.end_row,
                    [&](uint row, uint unit) HWY_ATTR { list_cell(a, row, unit); });
  } else {
    for (uint row = tile.first_row; row < tile.end_row; ++row) {
      for (uint panel = 0; panel < a.panels && is_inner(a, row); ++panel) {
        if (is_due(a, row, panel)) propose_in_panel(a, row, panel);
      }
    }
  }
}
