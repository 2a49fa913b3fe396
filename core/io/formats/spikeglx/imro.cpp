#include "core/io/formats/spikeglx/imro.h"

namespace dsp::spikeglx {
namespace {

constexpr std::size_t channels_in_group = 16;

/// A group is the even or the odd channels of 32. Rows are (group, bank A, bank B). Bank A serves the inner
/// (0), the outer (1) or all (2) columns.
Site grouped_site(const Table& imro, std::size_t channel) {
  const neuropixels::Wiring& wiring = *neuropixels::wiring_named("NP1110");
  const Fields& row = imro.rows.at(channel / 32 * 2 + channel % 2);
  const std::size_t mode = imro.header.count(1), column = wiring.site(channel, 0, row.count(1)).index % 8;
  const bool is_outer = (column < 4) == (column % 2 == 0);
  return wiring.site(channel, 0, row.count(mode == 2 || is_outer == (mode == 1) ? 1 : 2));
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
