// The JSON files of probeinterface. Each shank of each probe is a group.

#include <map>

#include "core/base/error.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

/// A list with one entry a contact; absent if the probe has none.
Json per_contact(const Json& probe, const char* key) {
  Json list = probe[key];
  const std::size_t contacts = probe["contact_positions"].size();
  if (list && list.size() != contacts) {
    fail(ErrorCode::format, "{} has {} {} for {} contacts", probe.label(), list.size(), key, contacts);
  }
  return list;
}

double micrometres_per_unit(const Json& unit) {
  if (unit.text() == "um") return 1;
  if (unit.text() == "mm") return 1e3;
  if (unit.text() != "m") unit.refuse("um, mm or m");
  return 1e6;
}

}  // namespace

Contacts read_probeinterface(const Json& document) {
  Contacts contacts{{}, "device_channel_indices"};
  const Json probes = document["probes"];
  std::int32_t groups = 0;
  for (std::size_t number = 0; number < probes.size(); ++number) {
    const Json probe = probes.at(number), positions = probe["contact_positions"];
    const double scale = micrometres_per_unit(probe["si_units"]);
    const Json wiring = per_contact(probe, "device_channel_indices"),
               shanks = per_contact(probe, "shank_ids");
    std::vector<std::string> shank_names(positions.size());
    for (std::size_t index = 0; index < positions.size(); ++index)
      shank_names[index] = shanks.at(index).text("");
    const std::vector<std::int32_t> shank_numbers = number_groups(shank_names);
    std::map<std::int32_t, std::int32_t> group_of_shank;
    for (const std::int32_t shank : shank_numbers) group_of_shank[shank];
    for (auto& [shank, group] : group_of_shank) group = groups++;

    for (std::size_t index = 0; index < positions.size(); ++index) {
      const Json at = positions.at(index);
      contacts.all.push_back(
          {{scale * at.at(0).number(), scale * at.at(1).number(), scale * at.at(2).number(0)},
           group_of_shank[shank_numbers[index]]});
      if (wiring) contacts.all.back().channel = wiring.at(index).whole(-1);
    }
  }
  return contacts;
}

}  // namespace dsp
