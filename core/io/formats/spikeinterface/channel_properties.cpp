#include "core/io/formats/spikeinterface/channel_properties.h"

#include <cstring>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/probes/contacts.h"

namespace dsp {

ChannelProperty ChannelProperty::from(std::span<const std::byte> array, NpyType type,
                                      std::size_t characters) {
  ChannelProperty property;
  for (std::size_t index = 0; characters == 0 && index < array.size() / type.bytes; ++index) {
    property.numbers.push_back(type.number_at(array.data(), index));
  }
  for (; characters > 0 && array.size() >= 4 * characters; array = array.subspan(4 * characters)) {
    std::u32string padded(characters, U'\0');
    std::memcpy(padded.data(), array.data(), 4 * characters);
    property.texts.push_back(utf8(padded.substr(0, padded.find(U'\0'))));
  }
  return property;
}

std::string ChannelProperty::text(std::size_t index) const {
  return texts.empty() ? fmt::format("{}", numbers.at(index)) : texts.at(index);
}

bool apply_channel_properties(const ChannelProperties& properties, const std::string& label, Signal& signal) {
  const std::size_t channels = signal.channels();
  const auto get = [&](const char* name, std::size_t max_each = 1) {
    ChannelProperty property = properties(name);
    if (property.size() % channels != 0 || property.size() > max_each * channels) {
      fail(ErrorCode::format, "{} has {} entries of {} for {} channels", label, property.size(), name,
           channels);
    }
    return property;
  };
  ChannelProperty names = get("channel_name");
  if (names.size() == 0) names = get("channel_ids");
  const ChannelProperty groups = get("group"), units = get("physical_unit");
  const std::vector<double> gains = get("gain_to_uV").numbers, offsets = get("offset_to_uV").numbers;
  const std::vector<double> other_gains = get("gain_to_physical_unit").numbers;
  const std::vector<double> other_offsets = get("offset_to_physical_unit").numbers;
  const std::vector<double> shifts = get("inter_sample_shift").numbers, places = get("location", 3).numbers;
  std::vector<std::string> group_names(groups.size());
  for (std::size_t index = 0; index < groups.size(); ++index) group_names[index] = groups.text(index);
  const std::vector<std::int32_t> group_numbers = number_groups(group_names);

  for (std::size_t index = 0; index < channels; ++index) {
    Channel& channel = signal.table[index];
    if (names.size() > 0) channel.name = names.text(index);
    if (!group_numbers.empty()) channel.group = group_numbers[index];
    if (!shifts.empty()) channel.delay_s = shifts[index] / signal.rate.hz();
    if (const std::size_t axes = places.size() / channels; axes >= 2) {
      const double* const at = &places[index * axes];
      const Position position{at[0], at[1], axes > 2 ? at[2] : 0};
      if (std::isfinite(position.x_um + position.y_um + position.z_um)) channel.position = position;
    }
    // Electrodes come in µV or mV. A channel in volts is an auxiliary input, though it has a gain to µV too.
    const std::string unit = units.size() > 0 ? units.text(index) : "";
    if (!unit.empty() && microvolts_in(unit).value_or(1e6) >= 1e6 && !other_gains.empty()) {
      channel.kind = ChannelKind::analog;
      channel.unit = microvolts_in(unit) ? "V" : unit;
      channel.gain = other_gains[index];
      channel.offset = other_offsets.empty() ? 0 : other_offsets[index];
    } else if (!gains.empty()) {
      channel.gain = gains[index];
      channel.offset = offsets.empty() ? 0 : offsets[index];
    }
  }
  return !gains.empty() || !other_gains.empty();
}

}  // namespace dsp
