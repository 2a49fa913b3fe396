// The site that a channel of a Neuropixels probe records when it is switched to a shank and a bank.
#pragma once

#include <cstddef>
#include <string_view>

namespace dsp::neuropixels {

/// Sites are numbered along the rows of their shank, from the tip.
struct Site {
  std::size_t shank, index;
};

struct Wiring {
  enum class Pattern {
    in_order,
    /// The single-shank 2.0 probes: each bank shuffles the rows within 32 sites differently.
    shuffled,
    /// The four-shank 2.0 probes: each shank has its own order of blocks of 48 sites.
    blocks,
    /// NP1110: 16 channels share a patch of 2 columns by 8 rows.
    patches,
  };

  /// Part numbers and SpikeGLX's probe types, separated by spaces.
  std::string_view names;
  Pattern pattern;
  std::size_t sites_on_shank, channels_in_bank = 384;

  /// A channel that has no site in `bank` stays in the highest bank where it has one. On a quad base,
  /// channels from 384 on belong to the later shanks.
  [[nodiscard]] Site site(std::size_t channel, std::size_t shank, std::size_t bank) const;
};

/// By part number ("NP1000") or probe type ("0"). Null if unknown.
const Wiring* wiring_named(std::string_view name);

}  // namespace dsp::neuropixels
