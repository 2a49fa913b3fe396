#include "core/io/formats/open_ephys/settings.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/xml.h"
#include "core/io/probes/neuropixels.h"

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
  return element.name() == std::string_view("NP_PROBE") || !element.child("SELECTED_ELECTRODES").empty();
}

const neuropixels::Model* model_of_probe(pugi::xml_node probe) {
  return neuropixels::model_named(either(probe, "probe_part_number", "probePartNumber"));
}

/// The probe that a stream comes from, or null if it comes from none. A processor lists its probes in the
/// order of its streams. A probe of the 1.0 family has two streams, AP and LFP.
pugi::xml_node probe_of(pugi::xml_node processor, const Elements& probes, const StreamSource& source) {
  if (source.name.empty()) {
    std::size_t streams = 0;
    for (const pugi::xml_node probe : probes) {
      const neuropixels::Model* model = model_of_probe(probe);
      streams += model && model->readout.fixed_gain != 0 ? 1 : 2;
      if (source.index < streams) return probe;
    }
    return {};
  }
  const auto probe_name = [](std::string_view stream) {
    return stream.ends_with("-AP") || stream.ends_with("-LFP") ? stream.substr(0, stream.rfind('-')) : stream;
  };
  const bool is_onix = attribute(processor, "name").find("ONIX") != std::string_view::npos;
  std::vector<std::string_view> names;
  for (const pugi::xml_node stream : processor.children("STREAM")) {
    const std::string_view name = probe_name(attribute(stream, "name"));
    const bool is_of_probe = is_onix ? name.find("Probe") != std::string_view::npos : !name.ends_with("ADC");
    if (is_of_probe && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  // A splitter adds "-A" or "-B" to the name.
  for (std::string_view wanted = source.name;; wanted.remove_suffix(2)) {
    const std::size_t index = std::ranges::find(names, probe_name(wanted)) - names.begin();
    if (index < names.size()) return names.size() == probes.size() ? probes[index] : pugi::xml_node();
    if (!wanted.ends_with("-A") && !wanted.ends_with("-B")) return {};
  }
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

/// The position and shank of each of the probe's channels. The attributes are named "CH12", or "CH12_3" for
/// shank 3 of a quad base, and come in any order.
std::map<std::size_t, Place> places_of(pugi::xml_node probe, std::string_view gui_version,
                                       const std::string& label) {
  const neuropixels::Model* model = model_of_probe(probe);
  const pugi::xml_node x = probe.child("ELECTRODE_XPOS"), y = probe.child("ELECTRODE_YPOS");
  const pugi::xml_node list = probe.child(x && y ? "CHANNELS" : "SELECTED_ELECTRODES");
  std::map<std::size_t, Place> places;
  if (!list || !((x && y) || model)) return places;
  auto x_um = attributes_of(x), y_um = attributes_of(y);
  for (const auto& entry : attributes_of(list)) {
    const auto require = [&]<class Number>(std::optional<Number> number) {
      if (!number) fail(ErrorCode::format, "{} has no number for {:.30} of a probe", label, entry.first);
      return *number;
    };
    std::string_view key = entry.first, value = entry.second;
    Place& place = places[require(trailing_number(take_until(key, "_")))];
    if (x && y) {
      // The value is "bank" or "bank:shank".
      take_until(value, ":");
      place = {{require(parse_number<double>(x_um[entry.first])),
                require(parse_number<double>(y_um[entry.first]))},
               parse_number<std::uint16_t>(key.empty() ? value : key).value_or(0)};
      // Before GUI 0.6 the plugin added the distance between shanks to y as well as to x.
      if (is_naturally_before(gui_version, "0.6"))
        place.position.y_um -= 250 * static_cast<double>(place.shank);
    } else {
      constexpr std::size_t sites_on_shank = 1280;
      const std::size_t site = require(parse_number<std::uint16_t>(value));
      place.shank = model->sites.shank_pitch_um > 0 ? site / sites_on_shank : 0;
      place.position = model->sites.position(place.shank, site - place.shank * sites_on_shank);
    }
  }
  if (model && x && y) mend_ultra_heights(model->sites, places);
  return places;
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
  const pugi::xml_node probe = probe_of(*processor, probes, source);
  if (!probe) return false;

  // A channel keeps its name through a Channel Map, and when only some are recorded. Names count from 1
  // before GUI 1.0 and then from 0, unless the name of the first or the last channel shows otherwise.
  const pugi::xml_node version = root.child("INFO").child("VERSION");
  const std::string_view gui_version = version ? version.child_value() : "1.0";
  std::size_t first_number = gui_version.starts_with("0.") ? 1 : 0;
  std::vector<std::pair<Channel*, std::size_t>> numbered;
  for (Channel& channel : signal.table) {
    if (channel.kind != ChannelKind::electrode) continue;
    numbered.emplace_back(&channel, trailing_number(channel.name).value_or(SIZE_MAX));
  }
  const std::map<std::size_t, Place> places = places_of(probe, gui_version, settings.label());
  const std::size_t channels = places.empty() ? 0 : places.rbegin()->first + 1;
  for (const auto& [channel, number] : numbered) {
    if (number == 0 || number == channels) first_number = number == 0 ? 0 : 1;
  }
  if (std::ranges::any_of(numbered,
                          [&](const auto& each) { return each.second - first_number >= channels; })) {
    logger.warn(
        fmt::format("{} does not say where this probe's channels are, so they have no ADC delays "
                    "either; give their positions in probe-file",
                    settings.label()));
    return true;
  }

  const neuropixels::Model* model = model_of_probe(probe);
  const bool knows_delays = model && model->readout.is_regular;
  if (!knows_delays) {
    logger.warn(fmt::format("{}: the ADC delays of the probe \"{}\" are unknown and taken as 0",
                            settings.label(), either(probe, "probe_part_number", "probePartNumber")));
  }
  for (const auto& [channel, number] : numbered) {
    const std::size_t index = number - first_number;
    // Early versions leave out the reference site.
    const auto place = places.find(index);
    channel->usable =
        place != places.end() && !(model && std::cmp_equal(index, model->sites.reference_channel));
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
