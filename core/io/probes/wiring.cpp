#include "core/io/probes/wiring.h"

#include <array>

#include "core/base/text.h"

namespace dsp::neuropixels {
namespace {

using enum Wiring::Pattern;

constexpr auto wirings = std::to_array<Wiring>({
    {"0 1300 NP1000 NP1001 NP1010 NP1011 NP1012 NP1013 NP1014 NP1015 NP1016 NP1017 NP1300 NP1400 "
     "PRB_1_2_0480_2 PRB_1_4_0480_1 PRB_1_4_0480_1_C",
     in_order, 960},
    {"1020 NP1020 NP1021 NP1022", in_order, 2496},
    {"1030 NP1030 NP1031 NP1032 NP1033 NP1040 NP1041 NP1042 NP1050 NP1051", in_order, 4416},
    {"1100 1120 1121 1122 1123 NP1100 NP1120 NP1121 NP1122 NP1123", in_order, 384},
    {"1110 NP1110", patches, 6144},
    {"1200 NP1200 NP1210 NP3000", in_order, 128},
    {"21 2003 NP2000 NP2003 NP2004 NP2005 NP2006 NP2022 NP2300 PRB2_1_2_0640_0", shuffled, 1280},
    {"24 2013 NP2010 NP2013 NP2014 PRB2_4_2_0640_0", blocks, 1280},
    {"2020 NP2020 NP2021", in_order, 1280},
    {"3010 NP3010 NP3011 NP3012", in_order, 1280, 912},
});

/// Row r of 16 goes to the pair of channels (r * stride + shift) mod 16. Only the right column is shifted.
std::size_t shuffled_place(std::size_t channel, std::size_t bank) {
  constexpr std::array<std::size_t, 4> inverse_strides{1, 7, 13, 11};
  const std::size_t column = channel % 2, pair = channel % 32 / 2, shift = column * 4 * (bank % 4);
  return channel / 32 * 32 + (pair + 16 - shift) * inverse_strides.at(bank % 4) % 16 * 2 + column;
}

/// Odd shanks swap neighbouring blocks of channels, and the last two shanks swap the halves.
std::size_t place_in_blocks(std::size_t channel, std::size_t shank) {
  constexpr std::array<std::size_t, 8> first_shank{0, 6, 1, 7, 2, 4, 3, 5};
  return first_shank.at((channel / 48) ^ (shank % 2) ^ (shank / 2 % 2 * 4)) * 48 + channel % 48;
}

/// A patch holds the even or the odd channels of 32. Odd channels run through it backwards, and every other
/// four banks mirror it.
std::size_t place_in_patches(std::size_t channel, std::size_t bank) {
  constexpr std::array<std::array<std::size_t, 4>, 2> patch_columns{{{0, 3, 1, 2}, {1, 2, 0, 3}}};
  const std::size_t patch = channel / 32 * 2 + channel % 2;
  const std::size_t in_patch = channel % 2 == 1 ? 15 - channel % 32 / 2 : channel % 32 / 2;
  const std::size_t column = 2 * patch_columns.at(bank % 2).at(patch % 4) + (in_patch + bank / 4) % 2;
  return (patch / 4 * 8 + in_patch / 2) * 8 + column;
}

}  // namespace

Site Wiring::site(std::size_t channel, std::size_t shank, std::size_t bank) const {
  shank += channel / channels_in_bank;
  channel %= channels_in_bank;
  for (bank = std::min(bank, sites_on_shank / channels_in_bank);; --bank) {
    const std::size_t place = pattern == shuffled  ? shuffled_place(channel, bank)
                              : pattern == blocks  ? place_in_blocks(channel, shank)
                              : pattern == patches ? place_in_patches(channel, bank)
                                                   : channel;
    const std::size_t index = bank * channels_in_bank + place;
    if (index < sites_on_shank || bank == 0) return {shank, index};
  }
}

const Wiring* wiring_named(std::string_view name) {
  for (const Wiring& wiring : wirings) {
    for (std::string_view names = wiring.names; !names.empty();) {
      if (take_until(names, " ") == name) return &wiring;
    }
  }
  return nullptr;
}

}  // namespace dsp::neuropixels
