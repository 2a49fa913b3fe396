#include "core/io/formats/open_ephys/settings.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/xml.h"
#include "core/io/probes/neuropixels.h"
#include "core/io/probes/wiring.h"

namespace dsp::open_ephys {
namespace {

using Elements = std::vector<pugi::xml_node>;

/// Empty if the element has no such attribute.
std::string_view attribute(pugi::xml_node element, const char* name) {
  return element.attribute(name).value();
}

/// An attribute that ONIX or an early GUI spells another way.
std::string_view either(pugi::xml_node element, const char* name, const char* other) {
  return attribute(element, attribute(element, name).empty() ? other : name);
}

void collect(pugi::xml_node element, bool (*is_wanted)(pugi::xml_node), Elements& found) {
  if (is_wanted(element)) return found.push_back(element);
  for (const pugi::xml_node child : element.children()) collect(child, is_wanted, found);
}

bool is_processor(pugi::xml_node element) { return element.name() == std::string_view("PROCESSOR"); }

bool is_probe(pugi::xml_node element) {
  return element.name() == std::string_view("NP_PROBE") || !element.child("SELECTED_ELECTRODES").empty() ||
         !element.child("CHANNELSTATUS").empty();
}

/// The first plugin, which wrote CHANNELSTATUS, knew only Neuropixels 1.0.
std::string_view part_number(pugi::xml_node probe) {
  return probe.child("CHANNELSTATUS") ? "NP1000" : either(probe, "probe_part_number", "probePartNumber");
}

const neuropixels::Model* model_of_probe(pugi::xml_node probe) {
  return neuropixels::model_named(part_number(probe));
}

/// A quad base has a stream for each shank. Plugin 0.7 describes all four in one element.
bool is_whole_quad_base(pugi::xml_node probe) {
  return part_number(probe).starts_with("NP202") && !probe.attribute("shank");
}

/// A probe of the 1.0 family has two streams, AP and LFP.
std::size_t stream_count(pugi::xml_node probe) {
  if (is_whole_quad_base(probe)) return 4;
  const neuropixels::Model* model = model_of_probe(probe);
  return (model ? model->readout.fixed_gain == 0 : !attribute(probe, "lfpGainValue").empty()) ? 2 : 1;
}

/// The probe that a stream comes from, or null if it comes from none.
struct Origin {
  pugi::xml_node probe;
  /// The stream's number among those of the probe.
  std::size_t stream = 0;
};

Origin origin_at(const Elements& probes, std::size_t stream) {
  for (const pugi::xml_node probe : probes) {
    if (stream < stream_count(probe)) return {probe, stream};
    stream -= stream_count(probe);
  }
  return {};
}

/// A processor lists its probes in the order of its streams. The names of the streams tell which share a
/// probe, unless they are numbers or name shanks. The probes' models tell it then.
Origin origin_of(pugi::xml_node processor, const Elements& probes, const StreamSource& source) {
  if (source.name.empty()) return origin_at(probes, source.index);
  const auto probe_name = [](std::string_view stream) {
    return stream.ends_with("-AP") || stream.ends_with("-LFP") ? stream.substr(0, stream.rfind('-')) : stream;
  };
  const bool is_onix = attribute(processor, "name").find("ONIX") != std::string_view::npos;
  std::vector<std::string_view> streams, names;
  for (const pugi::xml_node stream : processor.children("STREAM")) {
    const std::string_view name = probe_name(attribute(stream, "name"));
    if (is_onix ? name.find("Probe") == std::string_view::npos : name.ends_with("ADC")) continue;
    streams.push_back(name);
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  // A splitter adds "-A" or "-B" to the name.
  std::string_view wanted = source.name;
  for (; std::ranges::count(names, probe_name(wanted)) == 0; wanted.remove_suffix(2)) {
    if (!wanted.ends_with("-A") && !wanted.ends_with("-B")) return {};
  }
  wanted = probe_name(wanted);
  if (names.size() == probes.size()) return {probes[std::ranges::find(names, wanted) - names.begin()]};
  const bool counts_agree =
      origin_at(probes, streams.size() - 1).probe && !origin_at(probes, streams.size()).probe;
  return counts_agree ? origin_at(probes, std::ranges::find(streams, wanted) - streams.begin()) : Origin();
}

struct Place {
  Position position;
  std::size_t shank = 0;
};

/// Corrects the y of Ultra probes, which until the end of 2023 Open Ephys multiplied by the number of
/// columns. These probes always record adjacent rows, so correct heights are never all multiples of columns *
/// row pitch.
void mend_ultra_heights(const neuropixels::Sites& sites, std::map<std::size_t, Place>& places) {
  const auto columns = static_cast<double>(sites.columns);
  const auto is_stretched = [&](const auto& entry) {
    return std::fmod(entry.second.position.y_um, columns * sites.row_pitch_um) == 0;
  };
  if (sites.row_pitch_um > 6 || !std::ranges::all_of(places, is_stretched)) return;
  for (auto& [channel, place] : places) place.position.y_um /= columns;
}

using Places = std::map<std::size_t, Place>;

/// One attribute of a probe's list of channels. They are named "CH12", or "CH12_3" or "CH12:3" for shank 3 of
/// a quad base, and come in any order.
struct Entry {
  const std::string& label;
  std::string_view key, value;

  template <class Number>
  [[nodiscard]] Number require(std::optional<Number> number) const {
    if (!number) fail(ErrorCode::format, "{} has no number for {:.30} of a probe", label, key);
    return *number;
  }
  [[nodiscard]] std::size_t channel() const {
    return require(trailing_number(key.substr(0, key.find_first_of("_:"))));
  }
  /// The shank follows the key, or else the bank in the value.
  [[nodiscard]] std::size_t shank() const {
    for (std::string_view text : {key, value}) {
      take_until(text, "_:");
      if (const auto shank = parse_number<std::uint16_t>(text)) return *shank;
    }
    return 0;
  }
};

Places places_by_coordinates(const Origin& origin, std::string_view gui_version, const std::string& label) {
  const pugi::xml_node probe = origin.probe;
  auto x_um = attributes_of(probe.child("ELECTRODE_XPOS")),
       y_um = attributes_of(probe.child("ELECTRODE_YPOS"));
  const bool has_other_shanks = is_whole_quad_base(probe);
  Places places;
  for (const auto& [key, value] : attributes_of(probe.child("CHANNELS"))) {
    const Entry entry{label, key, value};
    if (has_other_shanks && entry.shank() != origin.stream) continue;
    Place& place = places[entry.channel()];
    place = {{entry.require(parse_number<double>(x_um[key])), entry.require(parse_number<double>(y_um[key]))},
             entry.shank()};
    // Before GUI 0.6 the plugin added the distance between shanks to y as well as to x.
    if (is_naturally_before(gui_version, "0.6"))
      place.position.y_um -= 250 * static_cast<double>(place.shank);
  }
  if (const neuropixels::Model* model = model_of_probe(probe)) mend_ultra_heights(model->sites, places);
  return places;
}

/// Without coordinates, ONIX lists each channel's site, the plugins of GUI 0.5 its bank, and the first plugin
/// marks each site that is recorded with a 1.
Places places_by_sites(pugi::xml_node probe, const std::string& label) {
  const neuropixels::Model* model = model_of_probe(probe);
  const neuropixels::Wiring* wiring = neuropixels::wiring_named(part_number(probe));
  Places places;
  if (!model || !wiring) return places;
  const auto place = [&](std::size_t channel, neuropixels::Site site) {
    places[channel] = {model->sites.position(site.shank, site.index), site.shank};
  };
  for (const auto& [key, value] : attributes_of(probe.child("CHANNELS"))) {
    const Entry entry{label, key, value};
    // A channel that is switched off has the bank -1 or 255.
    if (const auto bank = parse_number<std::uint8_t>(value.substr(0, value.find(':'))); bank && bank != 255)
      place(entry.channel(), wiring->site(entry.channel(), entry.shank(), *bank));
  }
  for (const auto& [key, value] : attributes_of(probe.child("SELECTED_ELECTRODES"))) {
    const Entry entry{label, key, value};
    const std::size_t site = entry.require(parse_number<std::uint16_t>(value));
    place(entry.channel(), {site / wiring->sites_on_shank, site % wiring->sites_on_shank});
  }
  for (const auto& [key, value] : attributes_of(probe.child("CHANNELSTATUS"))) {
    const std::size_t site = Entry{label, key, value}.channel();
    if (value == "1") place(site % wiring->channels_in_bank, {0, site});
  }
  return places;
}

/// The electrodes, each with its number among the probe's `channels`. Empty if a name gives none. A channel
/// keeps its name through a Channel Map, and when only some are recorded.
std::vector<std::pair<Channel*, std::size_t>> numbered_electrodes(Signal& signal, std::size_t channels,
                                                                  std::string_view gui_version) {
  std::vector<std::pair<Channel*, std::size_t>> numbered;
  std::size_t lowest = SIZE_MAX, highest = 0;
  for (Channel& channel : signal.table) {
    if (channel.kind != ChannelKind::electrode) continue;
    const std::size_t number = trailing_number(channel.name).value_or(SIZE_MAX);
    numbered.emplace_back(&channel, number);
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  }
  // Names count from 1 before GUI 1.0 and then from 0, unless the first or the last shows otherwise. GUI 0.5
  // may go on counting from the stream before.
  const bool is_whole = numbered.size() == channels && highest - lowest + 1 == channels;
  const std::size_t first =
      is_whole || lowest == 0 ? lowest : highest == channels || gui_version.starts_with("0.");
  if (highest - first >= channels) return {};
  for (auto& [channel, number] : numbered) number -= first;
  return numbered;
}

}  // namespace

bool place_sites(const InputFile& settings, const StreamSource& source, Signal& signal,
                 const Logger& logger) {
  const pugi::xml_document document = read_xml(settings);
  const pugi::xml_node root = document.document_element();
  Elements processors, probes;
  collect(root, is_processor, processors);
  const auto processor = std::ranges::find(
      processors, source.processor, [](pugi::xml_node each) { return either(each, "nodeId", "NodeId"); });
  if (processor == processors.end()) return false;
  collect(*processor, is_probe, probes);
  std::erase_if(probes, [](pugi::xml_node each) { return attribute(each, "isEnabled") == "0"; });
  const Origin origin = origin_of(*processor, probes, source);
  if (!origin.probe) return false;

  const pugi::xml_node version = root.child("INFO").child("VERSION");
  const std::string_view gui_version = version ? version.child_value() : "1.0";
  const Places places = origin.probe.child("ELECTRODE_XPOS") && origin.probe.child("ELECTRODE_YPOS")
                            ? places_by_coordinates(origin, gui_version, settings.label())
                            : places_by_sites(origin.probe, settings.label());
  const auto numbered =
      numbered_electrodes(signal, places.empty() ? 384 : places.rbegin()->first + 1, gui_version);
  if (places.empty() || numbered.empty()) {
    logger.warn(
        fmt::format("{} does not say where this probe's channels are{}; give their positions in probe-file",
                    settings.label(), numbered.empty() ? ", so they have no ADC delays either" : ""));
  }
  const neuropixels::Model* model = model_of_probe(origin.probe);
  const bool knows_delays = model && model->readout.is_regular;
  if (!knows_delays && !numbered.empty()) {
    logger.warn(fmt::format("{}: the ADC delays of the probe \"{}\" are unknown and taken as 0",
                            settings.label(), part_number(origin.probe)));
  }
  for (const auto& [channel, index] : numbered) {
    // Early versions leave out the reference site.
    const auto place = places.find(index);
    channel->usable = (places.empty() || place != places.end()) &&
                      !(model && std::cmp_equal(index, model->sites.reference_channel));
    if (place != places.end()) {
      channel->position = place->second.position;
      channel->group = static_cast<std::int32_t>(place->second.shank);
    }
    if (knows_delays) {
      channel->delay_s = static_cast<double>(model->readout.slot(index)) /
                         static_cast<double>(model->readout.cycles) / signal.rate.hz();
    }
  }
  return true;
}

}  // namespace dsp::open_ephys
