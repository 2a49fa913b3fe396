#include "core/io/formats/spikeinterface/channel_properties.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/table_file.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

struct ChannelScale {
  double gain = 1, offset = 0;
};

/// A channel has one scale to µV and one to its physical unit. Most steps, `scale_to_uV` among them, keep
/// only the first up to date. `scale_to_physical_units` sets both gains to 1, which is true only of the
/// second.
void apply_scale(Channel& channel, const std::string& unit, std::optional<ChannelScale> to_uv,
                 std::optional<ChannelScale> to_physical, SavedHistory history) {
  const std::optional<double> microvolts = microvolts_in(unit);
  if (unit.empty() || !to_physical) {
    if (!to_uv) return;
    channel.gain = to_uv->gain;
    channel.offset = to_uv->offset;
    return;
  }
  const bool are_both_1 = to_uv && to_uv->gain == 1 && to_physical->gain == 1;
  const bool is_physical = !to_uv || (are_both_1 && (history.is_in_physical_units || !history.is_scaled)) ||
                           (!microvolts && !(history.may_be_scaled && to_uv->gain == 1));
  // Electrodes come in µV or mV. A channel in volts is an auxiliary input.
  const bool is_analog = microvolts.value_or(1e6) >= 1e6;
  if (is_analog) {
    channel.kind = ChannelKind::analog;
    channel.unit = microvolts ? "V" : unit;
  }
  const double factor = !microvolts ? 1 : (is_physical ? *microvolts : 1) / (is_analog ? 1e6 : 1);
  const ChannelScale scale = is_physical ? *to_physical : *to_uv;
  channel.gain = scale.gain * factor;
  channel.offset = scale.offset * factor;
}

/// Corrected delays still tell which channels were sampled together.
void apply_shifts(const std::vector<double>& shifts, bool are_corrected, Signal& signal) {
  std::vector<double> sorted = shifts;
  std::erase_if(sorted, [](double shift) { return std::isnan(shift); });
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  for (std::size_t index = 0; index < shifts.size(); ++index) {
    Channel& channel = signal.table[index];
    // NWB's table has NaN for the electrodes of another kind of probe.
    if (std::isnan(shifts[index])) continue;
    if (!are_corrected) {
      channel.delay_s = shifts[index] / signal.rate.hz();
    } else if (sorted.size() > 1) {
      channel.adc_slot = std::ranges::lower_bound(sorted, shifts[index]) - sorted.begin();
    }
  }
}

}  // namespace

ChannelProperty ChannelProperty::from(std::span<const std::byte> array, NpyType type,
                                      std::size_t characters) {
  ChannelProperty property;
  for (std::size_t index = 0; characters == 0 && index < array.size() / type.bytes; ++index) {
    property.numbers.push_back(type.number_at(array.data(), index));
  }
  for (const std::size_t size = type.bytes * characters; size > 0 && array.size() >= size;
       array = array.subspan(size))
    property.texts.push_back(npy_text(array.first(size), type));
  return property;
}

std::string ChannelProperty::text(std::size_t index) const {
  return texts.empty() ? fmt::format("{}", numbers.at(index)) : texts.at(index);
}

bool apply_channel_properties(const ChannelProperties& properties, const std::string& label, Signal& signal,
                              SavedHistory history) {
  const std::size_t channels = signal.channels();
  const auto get = [&](const char* name, std::size_t max_each = 1) {
    ChannelProperty property = properties(name);
    if (property.size() % channels != 0 || property.size() > max_each * channels) {
      fail(ErrorCode::format, "{} has {} entries of {} for {} channels", label, property.size(), name,
           channels);
    }
    return property;
  };
  // The numbers of an array of Python objects come as text.
  const auto numbers = [&](const char* name, std::size_t max_each = 1) {
    ChannelProperty property = get(name, max_each);
    for (const std::string& text : property.texts) {
      const auto number = parse_number<double>(text);
      if (!number) fail(ErrorCode::format, "{} has \"{:.30}\" in {}, which is no number", label, text, name);
      property.numbers.push_back(*number);
    }
    return std::move(property.numbers);
  };
  ChannelProperty names = get("channel_name");
  if (names.size() == 0) names = get("channel_ids");
  const ChannelProperty groups = get("group"), units = get("physical_unit");
  const std::vector<double> gains = numbers("gain_to_uV"), offsets = numbers("offset_to_uV");
  const std::vector<double> other_gains = numbers("gain_to_physical_unit");
  const std::vector<double> other_offsets = numbers("offset_to_physical_unit"),
                            places = numbers("location", 3);
  apply_shifts(numbers("inter_sample_shift"), history.is_aligned, signal);
  std::vector<std::string> group_names(groups.size());
  for (std::size_t index = 0; index < groups.size(); ++index) group_names[index] = groups.text(index);
  const std::vector<std::int32_t> group_numbers = number_groups(group_names);

  for (std::size_t index = 0; index < channels; ++index) {
    Channel& channel = signal.table[index];
    if (names.size() > 0) channel.name = names.text(index);
    if (!group_numbers.empty()) channel.group = group_numbers[index];
    if (const std::size_t axes = places.size() / channels; axes >= 2) {
      const double* const at = &places[index * axes];
      const Position position{at[0], at[1], axes > 2 ? at[2] : 0};
      if (std::isfinite(position.x_um + position.y_um + position.z_um)) channel.position = position;
    }
    const auto scale = [&](const std::vector<double>& its_gains, const std::vector<double>& its_offsets) {
      return its_gains.empty() ? std::optional<ChannelScale>()
                               : ChannelScale{its_gains[index], its_offsets.empty() ? 0 : its_offsets[index]};
    };
    apply_scale(channel, units.size() > 0 ? units.text(index) : "", scale(gains, offsets),
                scale(other_gains, other_offsets), history);
  }
  return !gains.empty() || (!other_gains.empty() && units.size() > 0);
}

}  // namespace dsp
