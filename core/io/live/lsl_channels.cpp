#include "core/io/live/lsl_channels.h"

#include <fmt/format.h>

#include <array>

#include "core/io/formats/xdf/channels.h"

namespace dsp::lsl {
namespace {

Channel parse_channel(Xml* entry, std::size_t index) {
  return xdf::channel_from(index, [&](const char* parent, const char* name) {
    return api().child_value_n(parent ? api().child(entry, parent) : entry, name);
  });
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
      add(location, "X", channel.position->x_um / xdf::um_per_mm);
      add(location, "Y", channel.position->y_um / xdf::um_per_mm);
      add(location, "Z", channel.position->z_um / xdf::um_per_mm);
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
