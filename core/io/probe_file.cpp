#include "core/io/probe_file.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/io/input_file.h"

namespace dsp {
namespace {

using Json = nlohmann::json;

struct Contact {
  Position position;
  std::int32_t group;
  /// A column of the recording; negative if the contact was not recorded, and absent if the file does not
  /// say.
  std::optional<std::int64_t> channel;
};

/// A list with one entry a contact, or null if the probe has none.
const Json* per_contact(const Json& probe, const char* key, const std::string& label) {
  const auto list = probe.find(key);
  if (list == probe.end() || list->is_null()) return nullptr;
  const std::size_t contacts = probe.at("contact_positions").size();
  if (list->size() != contacts) {
    fail(Fault::format, "{} has {} {} for {} contacts", label, list->size(), key, contacts);
  }
  return &*list;
}

double micrometres_per_unit(const std::string& unit, const std::string& label) {
  if (unit == "um") return 1;
  if (unit == "mm") return 1e3;
  if (unit == "m") return 1e6;
  fail(Fault::format, "{} has si_units \"{}\", which is not um, mm or m", label, unit);
}

void add_contacts(const Json& probe, const std::string& label, std::vector<Contact>& contacts) {
  const double scale = micrometres_per_unit(probe.at("si_units"), label);
  const Json* const wiring = per_contact(probe, "device_channel_indices", label);
  const Json* const shanks = per_contact(probe, "shank_ids", label);
  const std::int32_t first_group =
      contacts.empty() ? 0 : std::ranges::max(contacts, {}, &Contact::group).group + 1;
  const std::size_t count = probe.at("contact_positions").size();

  // Shanks are numbered in the order of their names, shorter ones first, so that "10" follows "9".
  const auto shank_of = [&](std::size_t index) {
    const std::string name = shanks && shanks->at(index).is_primitive() ? shanks->at(index).dump() : "";
    return std::pair(name.size(), name);
  };
  std::map<std::pair<std::size_t, std::string>, std::int32_t> groups;
  for (std::size_t index = 0; index < count; ++index) groups[shank_of(index)];
  for (std::int32_t next = first_group; auto& [shank, group] : groups) group = next++;

  for (std::size_t index = 0; index < count; ++index) {
    const Json& at = probe.at("contact_positions").at(index);
    const auto along = [&](std::size_t axis) { return scale * at.at(axis).get<double>(); };
    Contact& contact = contacts.emplace_back(
        Contact{{along(0), along(1), at.size() > 2 ? along(2) : 0}, groups[shank_of(index)]});
    if (!wiring) continue;
    if (!wiring->at(index).is_number_integer()) {
      fail(Fault::format, "{} wires contact {} to something that is not a channel's index", label, index);
    }
    contact.channel = wiring->at(index).get<std::int64_t>();
  }
}

std::vector<Contact> read_contacts(const InputFile& file) try {
  const Json document = Json::parse(file.text());
  std::vector<Contact> contacts;
  for (const Json& probe : document.at("probes")) add_contacts(probe, file.label(), contacts);
  return contacts;
} catch (const Json::exception& error) {
  const std::string_view reason = error.what();
  fail(Fault::format, "{} is not a probeinterface JSON file: {:.200}", file.label(),
       reason.substr(reason.find(' ') + 1));
}

/// The probes of probeinterface's library come unwired.
void wire_in_order(std::vector<Contact>& contacts, std::span<const Channel> channels,
                   const std::string& label, const Notices& notices) {
  const auto electrodes = std::ranges::count(channels, ChannelKind::electrode, &Channel::kind);
  if (electrodes != std::ssize(contacts)) {
    fail(Fault::settings,
         "{} has {} contacts for {} electrodes; add device_channel_indices to say which is which", label,
         contacts.size(), electrodes);
  }
  notices.warn(fmt::format(
      "{} has no device_channel_indices; taking its contacts to be in the channels' order", label));
  auto contact = contacts.begin();
  for (std::size_t index = 0; index < channels.size(); ++index) {
    if (channels[index].kind == ChannelKind::electrode) contact++->channel = index;
  }
}

}  // namespace

void apply_probe_file(const std::filesystem::path& path, std::span<Channel> channels,
                      const Notices& notices) {
  const InputFile file("probe-file", path);
  std::vector<Contact> contacts = read_contacts(file);
  if (std::ranges::none_of(contacts, [](const Contact& contact) { return contact.channel.has_value(); })) {
    wire_in_order(contacts, channels, file.label(), notices);
  }
  std::erase_if(contacts, [](const Contact& contact) { return contact.channel.value_or(-1) < 0; });
  if (contacts.empty())
    fail(Fault::settings, "{} wires no contact; set its device_channel_indices", file.label());

  for (Channel& channel : channels) {
    channel.position.reset();
    channel.group.reset();
  }
  for (const auto& [position, group, index] : contacts) {
    if (*index >= std::ssize(channels) || channels[*index].kind != ChannelKind::electrode) {
      fail(Fault::settings,
           "{} wires a contact to channel {}, which is not an electrode among the recording's {} channels",
           file.label(), *index, channels.size());
    }
    Channel& channel = channels[*index];
    if (channel.position) fail(Fault::format, "{} wires two contacts to channel {}", file.label(), *index);
    channel.position = position;
    channel.group = group;
  }
  std::size_t unwired = 0;
  for (Channel& channel : channels) {
    if (channel.is_active() && !channel.position) {
      channel.usable = false;
      ++unwired;
    }
  }
  if (unwired > 0) {
    notices.inform(
        fmt::format("{} leaves {} of {} channels unwired; they enter no estimate and fire no event",
                    file.label(), unwired, channels.size()));
  }
}

}  // namespace dsp
