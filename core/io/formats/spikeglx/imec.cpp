// imroTbl and muxTbl cover every channel that was acquired; the geometry and shank maps only those saved.

#include "core/io/formats/spikeglx/imec.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/io/formats/spikeglx/imro.h"
#include "core/io/probes/neuropixels.h"

namespace dsp::spikeglx {
namespace {

using neuropixels::Model;

/// The electrodes of one file, filled in step by step.
struct Electrodes {
  const Meta& meta;
  /// Null for a probe that is newer than our table. The header of such a probe gives all that is needed.
  const Model* model;
  std::size_t probe_channels;
  /// The first `ap_columns` are of the AP band, the others of the LF band.
  std::size_t ap_columns;
  /// For each column, the probe's channel.
  std::vector<std::size_t> channel;
  ChannelTable table;
};

const Model* model_of(const Meta& meta) {
  if (const Model* model = neuropixels::model_named(meta.text("imDatPrb_pn"))) return model;
  // Phase 3A came before part numbers and types.
  return neuropixels::model_named(meta.has("imDatPrb_type") ? meta.text("imDatPrb_type") : "0");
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
  const auto imro = probe.meta.table("imroTbl");
  for (std::size_t column = 0; column < probe.table.size(); ++column) {
    probe.table[column].gain = step_uv / amplifier_gain(probe, imro, column);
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
  const auto map = probe.meta.table("snsGeomMap", probe.table.size());
  for (std::size_t column = 0; map && column < probe.table.size(); ++column) {
    const Fields& row = map->rows[column];
    place(probe.table[column], row.count(0),
          {row.number(0) * map->header.number(2) + row.number(1), row.number(2)}, row.count(3) != 0);
  }
  return map.has_value();
}

/// Rows are shank:column:row:used. Early software gave every probe the grid of Neuropixels 1.0, so the grid
/// serves only to number the sites.
bool place_by_shank_map(Electrodes& probe) {
  const auto map = probe.meta.table("snsShankMap", probe.table.size());
  if (!map || !probe.model) return false;
  const neuropixels::Sites& sites = probe.model->sites;
  const std::size_t grid_columns = map->header.count(1);
  for (std::size_t column = 0; column < probe.table.size(); ++column) {
    const Fields& row = map->rows[column];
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
    probe.table[column].delay_s = phases[probe.channel[column]] / rate.hz();
  }
  return !phases.empty();
}

}  // namespace

Signal imec_signal(const Meta& meta, const Logger& logger) {
  const Rate rate = Rate::from_hz(meta.positive("imSampRate"));
  const std::vector<std::size_t> saved = meta.saved_channels(), counts = meta.saved_counts("snsApLfSy", 3);
  const Fields acquired = meta.fields(meta.has("acqApLfSy") ? "acqApLfSy" : "snsApLfSy", 3);
  Electrodes probe{meta, model_of(meta), std::max<std::size_t>({acquired.count(0), acquired.count(1), 1}),
                   counts[0]};
  for (std::size_t column = 0; column < counts[0] + counts[1]; ++column) {
    probe.channel.push_back(saved[column] % probe.probe_channels);
    probe.table.push_back(
        {.name = fmt::format("{}{}", column < counts[0] ? "AP" : "LF", probe.channel.back()), .unit = "uV"});
  }

  set_gains(probe);
  if (!place_by_geometry_map(probe) && !place_by_shank_map(probe) && !place_by_imro(probe)) {
    logger.warn(
        fmt::format("{} does not say where the sites are; give their positions in probe-file", meta.label()));
  }
  if (!set_delays(probe, rate)) {
    logger.warn(
        fmt::format("{} has no muxTbl, so this probe's ADC delays are unknown and taken as 0", meta.label()));
  }
  for (std::size_t word = 0; word < counts[2]; ++word) {
    // A saved subset may hold the sync word of any shank.
    const std::size_t index = saved[probe.table.size()], first_word = acquired.count(0) + acquired.count(1);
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
