// The header gives the amplifier's gain as 1, and the voltage range as measured at the electrode. All readers
// then get the same scale, although they look in different places for the gain of a subset or of the last
// channel.

#include "core/io/formats/spikeglx/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/json.h"
#include "core/io/formats/spikeglx/imro.h"
#include "core/io/formats/spikeglx/reader.h"
#include "core/io/probes/neuropixels.h"

namespace dsp::spikeglx {
namespace {

/// A channel table holds no part number, so the header names one representative probe for each geometry.
struct StandIn {
  std::string_view part;
  int type;
  std::size_t channels, shanks, sites_on_shank;
};

constexpr auto stand_ins = std::to_array<StandIn>({
    {"NP1000", 0, 384, 1, 960},
    {"NP1015", 0, 384, 1, 960},
    {"NP1030", 1030, 384, 1, 4416},
    {"NP1032", 1030, 384, 1, 4416},
    {"NP1100", 1100, 384, 1, 384},
    {"NP1300", 1300, 384, 1, 960},
    {"NP2013", 2013, 384, 4, 1280},
    {"NP2020", 2020, 1536, 4, 1280},
});

struct Wiring {
  const StandIn& probe;
  const neuropixels::Model& model;
  /// For each electrode.
  std::vector<Site> sites;
  std::vector<std::size_t> channels;
  /// How many channels the header gives the probe, saved or not.
  std::size_t acquired = 0;

  /// In the 1.0 family each site is wired to one fixed channel, which selects a bank. In the other families
  /// the imro table names each channel's site.
  [[nodiscard]] bool has_banks() const { return model.readout.fixed_gain == 0; }
};

/// The numbers in names such as AP48. Empty unless all channels have such names, and the numbers rise and
/// stay below `limit`.
std::vector<std::size_t> named_numbers(std::span<const Channel> channels, std::size_t limit) {
  std::vector<std::size_t> numbers;
  for (const Channel& channel : channels) {
    const std::string_view name = channel.name, band = name.substr(0, 2);
    const auto number = parse_number<std::size_t>(name.substr(band.size()));
    if ((band != "AP" && band != "LF" && band != "SY") || !number || *number >= limit ||
        (!numbers.empty() && *number <= numbers.back())) {
      return {};
    }
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Wiring> wiring_on(const StandIn& probe, std::span<const Channel> electrodes) {
  Wiring wiring{probe, *neuropixels::model_named(probe.part)};
  const neuropixels::Sites& grid = wiring.model.sites;
  const std::vector<std::size_t> numbers = named_numbers(electrodes, stand_ins.back().channels);
  wiring.acquired = wiring.has_banks() || !numbers.empty() ? probe.channels : electrodes.size();
  std::set<std::pair<std::size_t, std::size_t>> taken;
  for (const Channel& electrode : electrodes) {
    if (!electrode.position) return std::nullopt;
    const Position& at = *electrode.position;
    const double row = std::round(at.y_um / grid.row_pitch_um);
    const auto shank = static_cast<std::size_t>(electrode.group.value_or(0));
    if (!(row >= 0 && row * static_cast<double>(grid.columns) < static_cast<double>(probe.sites_on_shank)))
      return std::nullopt;
    std::size_t site = static_cast<std::size_t>(row) * grid.columns;
    const std::size_t end = site + grid.columns;
    while (site < end && grid.position(shank, site) != at) ++site;
    const std::size_t index = wiring.channels.size();
    const std::size_t channel = wiring.has_banks() ? site % probe.channels
                                : numbers.empty()  ? index
                                                   : numbers[index];
    if (site == end || shank >= probe.shanks || channel >= probe.channels ||
        !taken.emplace(shank, site).second ||
        (!wiring.channels.empty() && channel <= wiring.channels.back())) {
      return std::nullopt;
    }
    wiring.sites.push_back({shank, site});
    wiring.channels.push_back(channel);
  }
  return wiring;
}

std::string imro_text(const Wiring& wiring) {
  const auto row = [&](std::size_t channel, Site site) {
    const std::size_t bank = site.index / 384;
    return wiring.has_banks() ? fmt::format("({} {} 0 1 1 1)", channel, bank)
                              : fmt::format("({} {} {} 0 {})", channel, site.shank, bank, site.index);
  };
  std::vector<std::string> rows(wiring.acquired);
  std::set<std::size_t> taken;
  for (std::size_t index = 0; index < wiring.sites.size(); ++index) {
    rows[wiring.channels[index]] = row(wiring.channels[index], wiring.sites[index]);
    taken.insert(wiring.sites[index].index * wiring.probe.shanks + wiring.sites[index].shank);
  }
  // Readers want a row for each channel that was not saved too, with a site of its own.
  for (std::size_t channel = 0, spare = 0; channel < rows.size(); ++channel) {
    if (!rows[channel].empty()) continue;
    while (!taken.insert(spare).second) ++spare;
    rows[channel] =
        row(channel, wiring.has_banks() ? Site{0, channel}
                                        : Site{spare % wiring.probe.shanks, spare / wiring.probe.shanks});
  }
  return fmt::format("({},{}){}", wiring.probe.type, rows.size(), fmt::join(rows, ""));
}

/// The muxTbl. Once the ADC delays have been corrected, all channels are in the first slot.
std::string mux_text(const Wiring& wiring, const Signal& signal) {
  const neuropixels::Readout& readout = wiring.model.readout;
  std::vector<std::vector<std::size_t>> slots(1);
  for (std::size_t index = 0; index < wiring.channels.size(); ++index) {
    const double turns = signal.table[index].delay_s * signal.rate.hz() * static_cast<double>(readout.cycles);
    const auto slot =
        static_cast<std::size_t>(std::clamp(std::round(turns), 0.0, static_cast<double>(readout.slots - 1)));
    slots.resize(std::max(slots.size(), slot + 1));
    slots[slot].push_back(wiring.channels[index]);
  }
  std::string text = fmt::format("({},{})", slots[0].size(), slots.size());
  for (const auto& slot : slots) text += fmt::format("({})", fmt::join(slot, " "));
  return text;
}

/// The header's fileName. Readers take the stream and the run from it, so it follows SpikeGLX's pattern
/// whatever the file is called.
std::string name_in_header(const std::filesystem::path& data, bool is_probe) {
  std::string stem = data.stem().string();
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return letter <= ' ' || letter == '=' || letter > '~'; }, '_');
  const std::string stream = stream_name(data);
  const bool has_form = is_probe ? stem.ends_with("." + stream) && stream.starts_with("imec") &&
                                       (stream.ends_with(".ap") || stream.ends_with(".lf"))
                                 : stem.ends_with(".nidq");
  if (has_form) return stem + ".bin";
  std::ranges::replace(stem, '.', '_');
  return stem + (is_probe ? "_g0_t0.imec0.ap.bin" : "_g0_t0.nidq.bin");
}

std::string imec_keys(const Wiring& wiring, const Signal& signal, bool is_named_lf) {
  const std::size_t electrodes = wiring.sites.size(), words = signal.channels() - electrodes;
  const bool is_lf = is_named_lf && wiring.has_banks();
  const std::size_t ap = wiring.acquired, lf = wiring.has_banks() ? ap : 0;
  // A probe has a sync word for every 384 channels.
  const std::vector<std::size_t> word_numbers =
      named_numbers(std::span(signal.table).subspan(electrodes), ap / 384);
  const double shank_pitch_um = wiring.model.sites.shank_pitch_um;
  std::vector<std::size_t> saved;
  std::string names, geometry;
  for (std::size_t index = 0; index < signal.channels(); ++index) {
    const bool is_word = index >= electrodes;
    const std::size_t number = !is_word               ? wiring.channels[index]
                               : word_numbers.empty() ? index - electrodes
                                                      : word_numbers[index - electrodes];
    saved.push_back(number + (is_word ? ap + lf : is_lf ? ap : 0));
    names += fmt::format("({}{};{}:{})", is_word ? "SY" : is_lf ? "LF" : "AP", number, saved.back(), index);
    if (is_word) continue;
    const Channel& electrode = signal.table[index];
    const std::size_t shank = wiring.sites[index].shank;
    geometry += fmt::format("({}:{}:{}:{:d})", shank,
                            electrode.position->x_um - static_cast<double>(shank) * shank_pitch_um,
                            electrode.position->y_um, electrode.usable);
  }
  const double largest = wiring.model.readout.largest_count, range_v = signal.table[0].gain * largest / 1e6;
  const std::string acquired = fmt::format("{},{},{}", ap, lf, word_numbers.empty() ? words : ap / 384);
  return fmt::format("typeThis=imec\nimSampRate={}\nimAiRangeMax={}\nimAiRangeMin={}\nimMaxInt={}\n",
                     signal.rate.hz(), range_v, -range_v, largest) +
         fmt::format("imChan0apGain=1\nimDatPrb_pn={}\nimDatPrb_type={}\n", wiring.probe.part,
                     wiring.probe.type) +
         fmt::format("acqApLfSy={}\nsnsApLfSy={},{},{}\nsnsSaveChanSubset={}\n", acquired,
                     is_lf ? 0 : electrodes, is_lf ? electrodes : 0, words, fmt::join(saved, ",")) +
         fmt::format("~imroTbl={}\n~muxTbl={}\n~snsChanMap=({}){}\n", imro_text(wiring),
                     mux_text(wiring, signal), acquired, names) +
         fmt::format("~snsGeomMap=({},{},{},70){}\n", wiring.probe.part, wiring.probe.shanks, shank_pitch_um,
                     geometry);
}

/// Electrodes are the card's multiplexed neural inputs, and analog channels its plain ones.
std::string nidq_keys(const Signal& signal, std::size_t electrodes, std::size_t analog) {
  const double electrode_step_v = signal.table[0].gain / 1e6;
  const double step_v = analog > 0 ? signal.table[electrodes].gain : electrode_step_v;
  const std::size_t words = signal.channels() - electrodes - analog;
  std::string names, own_names;
  std::set<std::string> fitting;
  for (std::size_t index = 0; index < signal.channels(); ++index) {
    const std::string name = index < electrodes            ? fmt::format("MN{}C0", index)
                             : index < electrodes + analog ? fmt::format("XA{}", index - electrodes)
                                                           : fmt::format("XD{}", index - electrodes - analog);
    const std::string& own = signal.table[index].name;
    if (own.size() > 2 && own.starts_with(name.substr(0, 2)) &&
        own.find_first_not_of("0123456789C", 2) == std::string::npos)
      fitting.insert(own);
    names += fmt::format("({};{}:{})", name, index, index);
    own_names += fmt::format("({};{}:{})", own, index, index);
  }
  // The channels keep their names if those are all SpikeGLX's own.
  if (fitting.size() == signal.channels()) names = own_names;
  return fmt::format("typeThis=nidq\nniSampRate={}\nniAiRangeMax={}\nniAiRangeMin={}\nniMaxInt=32768\n",
                     signal.rate.hz(), 32768 * step_v, -32768 * step_v) +
         fmt::format("niMNGain={}\nniMAGain=1\nniMuxFactor=1\n",
                     electrodes > 0 ? step_v / electrode_step_v : 1) +
         fmt::format(
             "acqMnMaXaDw={0},0,{1},{2}\nsnsMnMaXaDw={0},0,{1},{2}\nsnsSaveChanSubset=all\n"
             "~snsChanMap=({0},0,1,{1},{2}){3}\n",
             electrodes, analog, words, names);
}

/// The keys that the original's header had, without those of the other kind of device.
std::string kept_keys(std::map<std::string, std::string> keys, bool is_probe) {
  keys.insert({{"imDatPrb_port", "1"}, {"imDatPrb_slot", "2"}});
  std::string text;
  for (const auto& [key, value] : keys) {
    if (is_probe || !key.starts_with("im"))
      text += fmt::format("{}={}\n", key, value.substr(0, value.find_first_of("\r\n")));
  }
  return text;
}

}  // namespace

std::string header_text(const std::filesystem::path& data, const Signal& signal, const Metadata& metadata,
                        std::int64_t first_frame, std::optional<std::int64_t> frames) {
  const ChannelTable& table = signal.table;
  for (std::size_t index = 1; index < table.size(); ++index) {
    const Channel &before = table[index - 1], &channel = table[index];
    if (channel.kind < before.kind || (channel.kind == before.kind && channel.gain != before.gain)) {
      fail(ErrorCode::settings,
           "a SpikeGLX header cannot describe channel {} of {}: it has electrodes, then analog and then "
           "digital channels, with one gain a kind; reorder them, or write .dat",
           index, data.string());
    }
  }
  const auto count = [&](ChannelKind kind) -> std::size_t {
    return std::ranges::count(table, kind, &Channel::kind);
  };
  const std::size_t electrodes = count(ChannelKind::electrode), analog = count(ChannelKind::analog);
  const std::int64_t first_sample = signal.rate.frames(metadata.time_s(first_frame, signal.rate));
  std::string text = fmt::format("appVersion=20230815\nfirstSample={}\nnSavedChans={}\n",
                                 std::max<std::int64_t>(first_sample, 0), table.size());
  if (frames) {
    text += fmt::format("fileSizeBytes={}\nfileTimeSecs={}\n", *frames * 2 * table.size(),
                        signal.rate.seconds(*frames));
  }
  for (const StandIn& probe : stand_ins) {
    const auto wiring =
        electrodes > 0 && analog == 0 ? wiring_on(probe, std::span(table).first(electrodes)) : std::nullopt;
    if (!wiring) continue;
    const std::string name = name_in_header(data, true);
    return fmt::format("{}fileName={}\n{}{}", text, name, kept_keys(metadata.spikeglx, true),
                       imec_keys(*wiring, signal, name.ends_with(".lf.bin")));
  }
  return fmt::format("{}fileName={}\n{}{}", text, name_in_header(data, false),
                     kept_keys(metadata.spikeglx, false), nidq_keys(signal, electrodes, analog));
}

std::string kilosort_probe_text(const ChannelTable& table) {
  std::vector<std::size_t> columns;
  std::vector<double> x_um, y_um;
  std::vector<std::int32_t> groups;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const Channel& channel = table[index];
    if (!channel.is_active()) continue;
    if (!channel.position) return "";
    columns.push_back(index);
    x_um.push_back(channel.position->x_um);
    y_um.push_back(channel.position->y_um);
    groups.push_back(channel.group.value_or(0));
  }
  if (columns.empty()) return "";
  const JsonObject probe{
      {"chanMap", columns}, {"xc", x_um}, {"yc", y_um}, {"kcoords", groups}, {"n_chan", table.size()}};
  return JsonValue(probe).document();
}

}  // namespace dsp::spikeglx
