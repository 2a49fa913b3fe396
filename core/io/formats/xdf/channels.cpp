#include "core/io/formats/xdf/channels.h"

#include <array>
#include <map>

#include "core/base/text.h"

namespace dsp::xdf {
namespace {

constexpr std::array digital_types{"trigger", "trg", "stim", "marker", "markers", "digital"};
constexpr std::array electrode_types{"", "eeg", "ecog", "seeg", "ieeg", "lfp", "ephys", "electrode", "dbs"};
constexpr std::array voltage_types{"eog", "ecg", "emg"};

}  // namespace

Channel channel_from(std::size_t index, const ChannelText& text_of) {
  const auto text_in = [&](const char* parent, const char* name) {
    return utf8(code_points(trimmed(text_of(parent, name))));
  };
  const auto number_in = [&](const char* parent, const char* name) {
    const auto number = parse_number<double>(text_in(parent, name));
    return number && std::abs(*number) < 1e9 ? number : std::nullopt;
  };
  static const std::map<int, const char*> volts_by_power{{0, "V"}, {-3, "mV"}, {-6, "uV"}, {-9, "nV"}};
  Channel channel{.name = text_in(nullptr, "label"), .unit = text_in(nullptr, "unit")};
  if (channel.name.empty()) channel.name = std::to_string(index);
  const std::string type = lower_case(text_in(nullptr, "type"));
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
  if (const auto x = number_in("location", "X"), y = number_in("location", "Y"); x && y)
    channel.position = {*x * um_per_mm, *y * um_per_mm, number_in("location", "Z").value_or(0) * um_per_mm};
  channel.group = parse_number<std::int32_t>(text_in(nullptr, "group"));
  channel.delay_s = number_in(nullptr, "delay").value_or(0);
  channel.usable = text_in(nullptr, "usable") != "false";
  return channel;
}

}  // namespace dsp::xdf
