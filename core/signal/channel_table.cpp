#include "core/signal/channel_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

std::optional<std::size_t> parse_index(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return index;
}

}  // namespace

bool is_flat(const Channel& channel, double movement) {
  return movement <= 0.01 * std::abs(channel.resolution);
}

std::string squared_unit(const std::string& unit) {
  return unit.find_first_of("^/") == std::string::npos ? unit + "^2" : "(" + unit + ")^2";
}

void check_channel_count(std::int64_t channels, std::size_t maximum) {
  if (channels < 1 || channels > static_cast<std::int64_t>(maximum))
    fail(ErrorCode::settings, "{} channels are outside the limit of 1 to {}", channels, maximum);
}

ChannelTable audio_table(std::size_t channels, SampleFormat format) {
  check_channel_count(static_cast<std::int64_t>(channels));
  const SampleTraits& sample = traits(format);
  ChannelTable table(channels, {.gain = 1 / sample.full_scale(), .offset = sample.is_signed ? 0.0 : -1.0});
  for (std::size_t index = 0; index < channels; ++index) table[index].name = std::to_string(index);
  return table;
}

ChannelTable physical_table(ChannelTable stored, SampleFormat format) {
  for (Channel& channel : stored) {
    if (!traits(format).is_float) channel.resolution = channel.gain;
    channel.gain = 1;
    channel.offset = 0;
    channel.adc_limit = 0;
  }
  return stored;
}

std::vector<std::size_t> parse_channel_list(std::string_view property, std::string_view list,
                                            std::size_t channels) {
  std::vector<std::size_t> indices;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dash = item.find('-');
    const auto first = parse_index(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_index(item.substr(dash + 1));
    if (!first || !last || *last < *first) {
      fail(ErrorCode::settings, "{}={} is not a list of channels such as 0-95,100", property, list);
    }
    if (*last >= channels) {
      fail(ErrorCode::settings, "{}={} names channel {}, but the last is {}", property, list, *last,
           channels - 1);
    }
    for (std::size_t index = *first; index <= *last; ++index) indices.push_back(index);
    check_channel_count(std::ssize(indices), std::max(channels, limits::channels));
  }
  return indices;
}

}  // namespace dsp
