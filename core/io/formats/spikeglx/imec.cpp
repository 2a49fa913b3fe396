// imroTbl and muxTbl cover every channel that was acquired; the geometry and shank maps only those saved.

#include "core/io/formats/spikeglx/imec.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/formats/spikeglx/imro.h"
#include "core/io/probes/neuropixels.h"

namespace dsp::spikeglx {
namespace {

using neuropixels::Model;

/// Where the columns of a file come from.
struct Columns {
  /// For each column, the channel's index among those acquired, and its row in the maps.
  std::vector<std::size_t> acquired, map_row;
  std::size_t probe_channels, first_sync_word;
};

/// IBL's converter writes each shank to a file of its own. It rewrites the counts and the list of channels,
/// but keeps the tables whole, and lists the columns that it took under a key of its own.
Columns columns_of(const Meta& meta) {
  if (!meta.has("snsSaveChanSubset_orig")) {
    const Fields acquired = meta.fields(meta.has("acqApLfSy") ? "acqApLfSy" : "snsApLfSy", 3);
    Columns columns{meta.saved_channels(),
                    {},
                    std::max<std::size_t>({acquired.count(0), acquired.count(1), 1}),
                    acquired.count(0) + acquired.count(1)};
    columns.map_row.resize(columns.acquired.size());
    std::iota(columns.map_row.begin(), columns.map_row.end(), 0);
    return columns;
  }
  const std::vector<std::size_t> taken = meta.saved_channels("snsSaveChanSubset_orig");
  const auto imro = meta.table("imroTbl"), names = meta.table("snsChanMap", taken.back() + 1);
  if (!imro) fail(ErrorCode::format, "{} describes a split shank, but lacks imroTbl", meta.label());
  const std::size_t channels = std::max<std::size_t>(imro_channels(*imro), 1);
  Columns columns{taken, taken, channels, channels};
  // The original may itself have held only some channels.
  for (std::size_t column = 0; names && column < taken.size(); ++column)
    columns.acquired[column] = names->rows[taken[column]].count(1);
  return columns;
}

/// The electrodes of one file, filled in step by step.
struct Electrodes {
  const Meta& meta;
  /// Null for a probe that is newer than our table. The header of such a probe gives all that is needed.
  const Model* model;
  std::size_t probe_channels;
  /// The first `ap_columns` are of the AP band, the others of the LF band.
  std::size_t ap_columns;
  /// For each column, the probe's channel and its row in the maps.
  std::vector<std::size_t> channel, map_row;
  ChannelTable table;

  [[nodiscard]] std::optional<Table> map(std::string_view key) const {
    return meta.table(key, map_row.empty() ? 0 : map_row.back() + 1);
  }
};

/// Looks the probe up by its part number, or else by its type. Phase 3A came before both.
auto look_up(const Meta& meta, const auto& named) {
  if (const auto* found = named(meta.text("imDatPrb_pn"))) return found;
  return named(meta.has("imDatPrb_type") ? meta.text("imDatPrb_type") : "0");
}

/// Before version 4.0.2, imec's library gave the voltages of NXT probes the wrong sign. CatGT corrects it.
bool is_inverted(const Meta& meta) {
  return parse_number<int>(meta.text("imDatPrb_type")) > 3000 && meta.has("imDatApi") &&
         is_naturally_before(meta.text("imDatApi"), "4.0.2") && meta.texts_from("catGTCmdline").empty();
}

double amplifier_gain(const Electrodes& probe, const std::optional<Table>& imro, std::size_t column) {
  const bool is_lf = column >= probe.ap_columns;
  if (probe.model && probe.model->readout.fixed_gain != 0) {
    return probe.meta.positive("imChan0apGain", probe.model->readout.fixed_gain);
  }
  // Only the 1.0 family's six-field rows hold gains.
  if (!probe.model && !(imro && imro->rows[0].size() == 6)) return probe.meta.positive("imChan0apGain");
  if (!imro || !(is_grouped(*imro) || probe.channel[column] < imro->rows.size())) {
    fail(ErrorCode::format, "{} lacks the entry of imroTbl that gives the gain of channel {}",
         probe.meta.label(), probe.channel[column]);
  }
  return (is_grouped(*imro) ? imro->header : imro->rows[probe.channel[column]]).positive(is_lf ? 4 : 3);
}

void set_gains(Electrodes& probe) {
  const auto known = [&](double neuropixels::Readout::* fact) {
    return probe.model ? std::optional(probe.model->readout.*fact) : std::nullopt;
  };
  const double limit = probe.meta.positive("imMaxInt", known(&neuropixels::Readout::largest_count)),
               step_uv =
                   1e6 * probe.meta.positive("imAiRangeMax", known(&neuropixels::Readout::range_v)) / limit;
  const double sign = is_inverted(probe.meta) ? -1 : 1;
  const auto imro = probe.meta.table("imroTbl");
  for (std::size_t column = 0; column < probe.table.size(); ++column) {
    probe.table[column].gain = sign * step_uv / amplifier_gain(probe, imro, column);
    probe.table[column].adc_limit = limit < 32768 ? static_cast<std::int32_t>(limit) : 0;
  }
}

void place(Channel& channel, std::size_t shank, Position position, bool usable) {
  channel.group = static_cast<std::int32_t>(shank);
  channel.position = position;
  channel.usable = usable;
}

/// Rows are shank:x:z:used, with x measured within the shank.
bool place_by_geometry_map(Electrodes& probe) {
  const auto map = probe.map("snsGeomMap");
  for (std::size_t column = 0; map && column < probe.table.size(); ++column) {
    const Fields& row = map->rows[probe.map_row[column]];
    place(probe.table[column], row.count(0),
          {row.number(0) * map->header.number(2) + row.number(1), row.number(2)}, row.count(3) != 0);
  }
  return map.has_value();
}

/// Rows are shank:column:row:used. Early software gave every probe the grid of Neuropixels 1.0, so the grid
/// serves only to number the sites.
bool place_by_shank_map(Electrodes& probe) {
  const auto map = probe.map("snsShankMap");
  if (!map || !probe.model) return false;
  const neuropixels::Sites& sites = probe.model->sites;
  const std::size_t grid_columns = map->header.count(1);
  for (std::size_t column = 0; column < probe.table.size(); ++column) {
    const Fields& row = map->rows[probe.map_row[column]];
    place(probe.table[column], row.count(0),
          sites.position(row.count(0), row.count(2) * grid_columns + row.count(1)), row.count(3) != 0);
  }
  return true;
}

bool is_reference(const Electrodes& probe, std::size_t channel) {
  constexpr std::array<std::size_t, 10> phase_3a{36, 75, 112, 151, 188, 227, 264, 303, 340, 379};
  if (probe.meta.has("imProbeOpt")) return std::ranges::binary_search(phase_3a, channel);
  return static_cast<int>(channel) == probe.model->sites.reference_channel;
}

/// Older LF files have no map.
bool place_by_imro(Electrodes& probe) {
  const auto imro = probe.meta.table("imroTbl");
  if (!imro || !probe.model || imro_channels(*imro) < probe.probe_channels) return false;
  for (std::size_t column = 0; column < probe.table.size(); ++column) {
    const std::size_t channel = probe.channel[column];
    const auto [shank, site] = imro_site(*imro, *probe.model, channel);
    place(probe.table[column], shank, probe.model->sites.position(shank, site),
          !is_reference(probe, channel));
  }
  return true;
}

/// The header of a survey describes only its first bank. Returns false, and leaves no positions, if the
/// probe's wiring is unknown.
bool move_to_bank(Electrodes& probe, const SurveyedBank& bank) {
  const neuropixels::Wiring* wiring = look_up(probe.meta, neuropixels::wiring_named);
  const bool is_known = wiring && probe.model;
  for (std::size_t column = 0; Channel & channel : probe.table) {
    if (is_known) {
      const auto [shank, site] = wiring->site(probe.channel[column++], bank.shank, bank.bank);
      place(channel, shank, probe.model->sites.position(shank, site), channel.usable);
    } else {
      channel.position.reset();
      channel.group.reset();
    }
  }
  return is_known;
}

/// CatGT aligns the channels unless told not to. Its -supercat pass only joins what an earlier pass wrote.
bool is_aligned_already(const Meta& meta) {
  const auto has = [](std::string_view flag) {
    return [flag](std::string_view line) { return line.find(flag) != std::string_view::npos; };
  };
  std::vector<std::string_view> passes = meta.texts_from("catGTCmdline");
  if (!std::ranges::all_of(passes, has("-supercat="))) std::erase_if(passes, has("-supercat="));
  return !std::ranges::all_of(passes, has("-no_tshift"));
}

/// When each of the probe's channels is sampled, as a fraction of the frame period. Empty if unknown.
std::vector<double> sampling_phases(const Electrodes& probe) {
  std::vector<double> phases;
  if (const auto mux = probe.meta.table("muxTbl")) {
    const std::size_t slots = mux->rows.size();
    const auto cycles =
        static_cast<double>(probe.model ? probe.model->readout.cycles : slots + (slots == 12));
    phases.resize(probe.probe_channels);
    for (std::size_t slot = 0; slot < slots; ++slot) {
      for (const std::size_t channel : mux->rows[slot].counts()) {
        // An idle ADC is listed with a channel past the last.
        if (channel < phases.size()) phases[channel] = static_cast<double>(slot) / cycles;
      }
    }
  } else if (probe.model && probe.model->readout.is_regular) {
    const neuropixels::Readout& readout = probe.model->readout;
    for (std::size_t channel = 0; channel < probe.probe_channels; ++channel) {
      phases.push_back(static_cast<double>(readout.slot(channel)) / static_cast<double>(readout.cycles));
    }
  }
  return phases;
}

bool set_delays(Electrodes& probe, Rate rate) {
  if (is_aligned_already(probe.meta)) return true;
  const std::vector<double> phases = sampling_phases(probe);
  for (std::size_t column = 0; !phases.empty() && column < probe.table.size(); ++column) {
    // A probe without an LF band sampled at 30 kHz, even if a program has derived an lf file from that.
    const bool is_derived = column >= probe.ap_columns && probe.model && probe.model->readout.fixed_gain != 0;
    probe.table[column].delay_s = phases[probe.channel[column]] / (is_derived ? 30000 : rate.hz());
  }
  return !phases.empty();
}

}  // namespace

Signal imec_signal(const Meta& meta, const std::optional<SurveyedBank>& bank, const Logger& logger) {
  const Rate rate = Rate::from_hz(meta.positive("imSampRate"));
  const Columns columns = columns_of(meta);
  const std::vector<std::size_t> counts = meta.saved_counts("snsApLfSy", 3);
  Electrodes probe{meta, look_up(meta, neuropixels::model_named), columns.probe_channels, counts[0]};
  for (std::size_t column = 0; column < counts[0] + counts[1]; ++column) {
    probe.channel.push_back(columns.acquired[column] % probe.probe_channels);
    probe.map_row.push_back(columns.map_row[column]);
    probe.table.push_back(
        {.name = fmt::format("{}{}", column < counts[0] ? "AP" : "LF", probe.channel.back()), .unit = "uV"});
  }

  set_gains(probe);
  const bool is_placed = place_by_geometry_map(probe) || place_by_shank_map(probe) || place_by_imro(probe);
  if (bank && !bank->is_first ? !move_to_bank(probe, *bank) : !is_placed) {
    logger.warn(
        fmt::format("{} does not say where the sites are; give their positions in probe-file", meta.label()));
  }
  if (!set_delays(probe, rate)) {
    logger.warn(
        fmt::format("{} has no muxTbl, so this probe's ADC delays are unknown and taken as 0", meta.label()));
  }
  for (std::size_t word = 0; word < counts[2]; ++word) {
    // A saved subset may hold the sync word of any shank.
    const std::size_t index = columns.acquired[probe.table.size()], first_word = columns.first_sync_word;
    probe.table.push_back({.name = fmt::format("SY{}", index >= first_word ? index - first_word : word),
                           .kind = ChannelKind::digital});
  }
  return {rate, std::move(probe.table)};
}

std::vector<SyncWord> imec_sync_words(const Meta& meta) {
  // In phase 3A the word is sixteen digital inputs.
  if (!meta.has("imSampRate") || meta.has("imProbeOpt")) return {};
  const std::vector<std::size_t> saved = meta.saved_channels(), counts = meta.saved_counts("snsApLfSy", 3);
  const Fields acquired = meta.fields(meta.has("acqApLfSy") ? "acqApLfSy" : "snsApLfSy", 3);
  const auto electrodes = std::span(saved).first(counts[0] + counts[1]);
  std::vector<SyncWord> words;
  for (std::size_t column = electrodes.size(); column < saved.size(); ++column) {
    SyncWord word{column, 0, electrodes.size()};
    if (acquired.count(2) > 1) {
      const std::size_t shank = saved[column] - acquired.count(0),
                        width = acquired.count(0) / acquired.count(2);
      word.first = std::ranges::lower_bound(electrodes, shank * width) - electrodes.begin();
      word.count = std::ranges::count(
          electrodes, shank, [&](std::size_t index) { return index / std::max<std::size_t>(width, 1); });
    }
    if (word.count > 0 && word.first + word.count <= electrodes.size()) words.push_back(word);
  }
  return words;
}

}  // namespace dsp::spikeglx
