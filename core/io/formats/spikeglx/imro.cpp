#include "core/io/formats/spikeglx/imro.h"

#include <array>

namespace dsp::spikeglx {
namespace {

constexpr std::size_t channels_in_group = 16, channels_in_bank = 384;

/// A group is the even or the odd channels of 32, on a patch of 2 columns by 8 rows. Odd channels run through
/// their patch backwards, and every other four banks mirror it. The wiring is that of SpikeGLX's
/// IMROTbl_T1110.
Site grouped_site(const Table& imro, std::size_t channel) {
  constexpr std::array<std::array<std::size_t, 4>, 2> patch_columns{{{0, 3, 1, 2}, {1, 2, 0, 3}}};
  const bool is_odd = channel % 2 == 1;
  const std::size_t group = channel / 32 * 2 + channel % 2;
  const std::size_t in_patch = is_odd ? 15 - channel % 32 / 2 : channel % 32 / 2;
  const auto column_in = [&](std::size_t bank) {
    return 2 * patch_columns.at(bank % 2).at(group % 4) + (in_patch + bank / 4) % 2;
  };
  // Rows are (group, bank A, bank B). Bank A serves the inner (0), the outer (1) or all (2) columns.
  const Fields& row = imro.rows.at(group);
  const std::size_t mode = imro.header.count(1), column = column_in(row.count(1));
  const bool is_outer = (column < 4) == (column % 2 == 0);
  const std::size_t bank = row.count(mode == 2 || is_outer == (mode == 1) ? 1 : 2);
  return {0, bank * channels_in_bank + (group / 4 * 8 + in_patch / 2) * 8 + column_in(bank)};
}

}  // namespace

bool is_grouped(const Table& imro) { return imro.header.size() == 6; }

std::size_t imro_channels(const Table& imro) {
  return is_grouped(imro) ? imro.rows.size() / 2 * 2 * channels_in_group : imro.rows.size();
}

// Rows are (channel bank ...) in the 1.0 family, and else (channel [shank] bank reference site).
Site imro_site(const Table& imro, const neuropixels::Model& model, std::size_t channel) {
  if (is_grouped(imro)) return grouped_site(imro, channel);
  const Fields& row = imro.rows.at(channel);
  if (model.readout.fixed_gain == 0) return {0, row.count(1) * imro.rows.size() + channel};
  return {row.size() == 5 ? row.count(1) : 0, row.count(std::max<std::size_t>(row.size(), 1) - 1)};
}

}  // namespace dsp::spikeglx
