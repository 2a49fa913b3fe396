#include "core/io/live/lsl_channels.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "core/base/text.h"

namespace dsp::lsl {
namespace {

/// XDF gives locations in millimetres.
constexpr double um_per_mm = 1000;
constexpr std::array digital_types{"trigger", "trg", "stim", "marker", "markers", "digital"};
constexpr std::array electrode_types{"", "eeg", "ecog", "seeg", "ieeg", "lfp", "ephys", "electrode", "dbs"};
constexpr std::array voltage_types{"eog", "ecg", "emg"};

std::string text_in(Xml* parent, const char* name) {
  return utf8(code_points(trimmed(api().child_value_n(parent, name))));
}

std::optional<double> number_in(Xml* parent, const char* name) {
  const auto number = parse_number<double>(text_in(parent, name));
  return number && std::abs(*number) < 1e9 ? number : std::nullopt;
}

Channel parse_channel(Xml* entry, std::size_t index) {
  static const std::map<int, const char*> volts_by_power{{0, "V"}, {-3, "mV"}, {-6, "uV"}, {-9, "nV"}};
  Channel channel{.name = text_in(entry, "label"), .unit = text_in(entry, "unit")};
  if (channel.name.empty()) channel.name = std::to_string(index);
  const std::string type = lower_case(text_in(entry, "type"));
  if (std::ranges::count(digital_types, type) > 0) return {channel.name, ChannelKind::digital};
  // MNE-LSL gives a unit as the power of ten of its type's usual one.
  if (const auto power = parse_number<int>(channel.unit);
      power &&
      (std::ranges::count(electrode_types, type) > 0 || std::ranges::count(voltage_types, type) > 0)) {
    const auto named = volts_by_power.find(*power);
    if (named != volts_by_power.end()) channel.unit = named->second;
  }
  const auto microvolts = microvolts_in(channel.unit);
  if (std::ranges::count(electrode_types, type) == 0) {
    channel.kind = ChannelKind::analog;
  } else if (microvolts) {
    channel.gain = *microvolts;
    channel.unit = "uV";
  }
  Xml* const location = api().child(entry, "location");
  if (const auto x = number_in(location, "X"), y = number_in(location, "Y"); x && y)
    channel.position = {*x * um_per_mm, *y * um_per_mm, number_in(location, "Z").value_or(0) * um_per_mm};
  channel.group = parse_number<std::int32_t>(text_in(entry, "group"));
  channel.delay_s = number_in(entry, "delay").value_or(0);
  channel.usable = text_in(entry, "usable") != "false";
  return channel;
}

}  // namespace

void describe_channels(Info* stream, const ChannelTable& table) {
  const auto add = [](Xml* parent, const char* name, const auto& value) {
    api().append_child_value(parent, name, fmt::to_string(value).c_str());
  };
  Xml* const list = api().append_child(api().get_desc(stream), "channels");
  for (const Channel& channel : table) {
    Xml* const entry = api().append_child(list, "channel");
    add(entry, "label", channel.name);
    add(entry, "type", std::array{"EEG", "Misc", "Trigger"}.at(static_cast<std::size_t>(channel.kind)));
    add(entry, "unit", channel.unit == "uV" ? "microvolts" : channel.unit == "V" ? "volts" : channel.unit);
    if (channel.position) {
      Xml* const location = api().append_child(entry, "location");
      add(location, "X", channel.position->x_um / um_per_mm);
      add(location, "Y", channel.position->y_um / um_per_mm);
      add(location, "Z", channel.position->z_um / um_per_mm);
    }
    if (channel.group) add(entry, "group", *channel.group);
    if (channel.delay_s != 0) add(entry, "delay", channel.delay_s);
    if (!channel.usable) add(entry, "usable", false);
  }
}

ChannelTable channels_of(Info* stream, const Logger& logger) {
  const int count = api().get_channel_count(stream);
  check_channel_count(count);
  ChannelTable table;
  for (Xml* entry = api().child(api().child(api().get_desc(stream), "channels"), "channel");
       api().empty(entry) == 0 && std::ssize(table) <= count; entry = api().next_sibling_n(entry, "channel"))
    table.push_back(parse_channel(entry, table.size()));
  if (std::ssize(table) == count) return table;
  if (!table.empty())
    logger.warn(
        fmt::format("the stream's list of channels is ignored, since it does not have its {}", count));
  return audio_table(count, SampleFormat::f32);
}

}  // namespace dsp::lsl
