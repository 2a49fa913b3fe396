#include "core/scope/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/design/spatial/source_density.h"
#include "core/device/transfers.h"
#include "core/engine/launch_line.h"

namespace dsp {
namespace {

/// Brings all that an op puts to the host.
struct Download final : Output {
  explicit Download(Stream& carrier) : stream(carrier) {}
  void put(Block block) override {
    if (values.empty()) first_frame = block.first_frame;
    const std::vector<float> more = download(stream, block.samples);
    values.insert(values.end(), more.begin(), more.end());
  }
  void put(Events /*events*/) override {}

  Stream& stream;
  std::int64_t first_frame = 0;
  std::vector<float> values;
};

std::string shared_unit(const ChannelTable& table) {
  std::string unit = table.front().unit;
  if (std::ranges::count(table, unit, &Channel::unit) != std::ssize(table)) return "";
  for (const auto& [plain, proper] : {std::pair{"uV", "µV"}, {"uA", "µA"}, {"^2", "²"}, {"^3", "³"}}) {
    if (const auto place = unit.find(plain); place != std::string::npos) unit.replace(place, 2, proper);
  }
  return unit;
}

Quantity quantity_of(const ChannelTable& table) {
  const auto is_power = [](const Channel& one) {
    return one.unit.ends_with("^2") || one.unit.ends_with("/Hz");
  };
  const auto is_amount = [](const Channel& one) {
    return one.unit.empty() ? one.resolution == 1 : one.unit == "Hz" || one.unit.ends_with("/s");
  };
  if (std::ranges::all_of(table, is_power)) return Quantity::power;
  return std::ranges::all_of(table, is_amount) ? Quantity::amount : Quantity::waveform;
}

View readable_view(const Signal& signal, Quantity quantity, std::size_t pixels) {
  constexpr double spike_rate_hz = 10000;
  // The height that a trace needs. A spike must stand clear of its band of noise, and a count be read off.
  const std::size_t trace_pixels = quantity != Quantity::waveform      ? 32
                                   : signal.rate.hz() >= spike_rate_hz ? 16
                                                                       : 8;
  const bool is_density = signal.table.front().unit == source_density_unit;
  return is_density || signal.channels() * trace_pixels > pixels ? View::heat_map : View::traces;
}

/// For each channel, the first of those that belong to the same spectrum, such as "C3:0Hz" to "C3:40Hz".
std::vector<std::size_t> first_bins(const ChannelTable& table, Quantity quantity) {
  const auto electrode_of = [&](std::size_t index) {
    return std::string_view(table[index].name).substr(0, table[index].name.rfind(':'));
  };
  std::vector<std::size_t> firsts(table.size());
  for (std::size_t index = 1; index < table.size(); ++index) {
    const bool goes_on = quantity == Quantity::power && electrode_of(index) == electrode_of(index - 1);
    firsts[index] = goes_on ? firsts[index - 1] : index;
  }
  return firsts;
}

/// The ranks in `order` at which `key_of` changes, and its end. Only the end, if the parts would be too thin.
template <class KeyOf>
std::vector<std::size_t> ends_of_parts(const std::vector<std::size_t>& order, const KeyOf& key_of,
                                       std::size_t pixels) {
  constexpr std::size_t min_part_pixels = 24;
  std::vector<std::size_t> ends;
  for (std::size_t rank = 1; rank < order.size(); ++rank) {
    if (key_of(order[rank]) != key_of(order[rank - 1])) ends.push_back(rank);
  }
  if ((ends.size() + 1) * min_part_pixels > pixels) ends.clear();
  ends.push_back(order.size());
  return ends;
}

}  // namespace

Lanes::Lanes(const OpContext& context, const Settings& settings, std::int64_t column_frames,
             std::size_t max_lanes)
    : stream_(context.stream), view_(settings.view), column_frames_(column_frames) {
  const Rate rate = context.input.rate;
  if (settings.view != View::spectrogram) {
    for (const char* measure : {"min", "max"})
      ops_.push_back(make_op(
          fmt::format("dspstats measure={} window={}", measure, rate.seconds(column_frames)), context));
    const ChannelTable& table = ops_.front()->output().table;
    quantity_ = quantity_of(table);
    if (view_ == View::automatic) view_ = readable_view({rate, table}, quantity_, max_lanes);
    arrange_channels(max_lanes);
  } else {
    // By default a segment covers some thirty columns.
    const std::int64_t segment =
        settings.segment_s > 0 ? rate.frames(settings.segment_s)
                               : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(32 * column_frames));
    ops_.push_back(
        make_op(fmt::format("dspspectrum window={} hop={} segment={} max-frequency={}",
                            rate.seconds(std::max(segment, column_frames)), rate.seconds(column_frames),
                            rate.seconds(segment), settings.max_frequency_hz),
                context));
    shift_frames_ = std::max<std::int64_t>(segment - column_frames, 0) / 2;
    const auto digital = std::ranges::count(context.input.table, ChannelKind::digital, &Channel::kind);
    const std::size_t channels = context.input.channels() - digital;
    arrange_bins(channels, max_lanes);
    const auto bin_hz = static_cast<float>(1 / rate.seconds(segment));
    const std::size_t bins = lane_of_output_.size() / channels;
    band_hz_ = {-bin_hz / 2, bin_hz * (static_cast<float>(bins) - 0.5F)};
  }
  unit_ = shared_unit(ops_.front()->output().table);
}

void Lanes::arrange_channels(std::size_t max_lanes) {
  const ChannelTable& table = ops_.front()->output().table;
  const bool is_by_depth = view_ == View::heat_map && std::ranges::any_of(table, [](const Channel& one) {
                             return one.position.has_value();
                           });
  const std::vector<std::size_t> firsts = first_bins(table, quantity_);
  std::vector<std::size_t> order(table.size());
  std::iota(order.rbegin(), order.rend(), 0);
  // The tip of a shank is at its bottom, and so is a spectrum's lowest bin. Channels without a place come
  // last.
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    const Channel& channel = table[index];
    const bool is_placed = is_by_depth && channel.position;
    const Position place = is_placed ? *channel.position : Position{};
    return std::tuple(!channel.group, channel.group, !is_placed, -place.y_um, -place.x_um, firsts[index]);
  });
  const std::vector<std::size_t> spectra =
      ends_of_parts(order, [&](std::size_t index) { return firsts[index]; }, max_lanes);
  shows_bins_ = firsts.back() + 1 < table.size() && (spectra.size() > 1 || firsts.back() == 0);
  assign_lanes(order,
               shows_bins_ ? spectra
                           : ends_of_parts(
                                 order, [&](std::size_t index) { return table[index].group; }, max_lanes),
               max_lanes);

  // Where one electrode has several channels, as for the codes of epochs, only their names tell them apart.
  const auto is_same_site = [&](std::size_t one, std::size_t other) {
    return firsts[one] != firsts[other] && table[one].position &&
           table[one].position == table[other].position && table[one].group == table[other].group;
  };
  const bool shows_depth =
      is_by_depth && !shows_bins_ && std::ranges::adjacent_find(order, is_same_site) == order.end();
  const bool has_shanks = std::ranges::any_of(
      table, [&](const Channel& one) { return one.group && one.group != table[order.front()].group; });
  title_ = !shows_depth ? "Channel" : has_shanks ? "Shank: µm from the tip" : "µm from the tip";
  for (const std::size_t index : order) {
    const Channel& channel = table[index];
    Lane& lane = lanes_[lane_of_name_[channel.name] = lane_of_output_[index]];
    lane = {channel.name};
    if (shows_bins_) {
      const std::size_t colon = channel.name.rfind(':');
      lane = {firsts[index] == index ? channel.name.substr(0, colon) : channel.name.substr(colon + 1)};
    } else if (shows_depth && channel.position) {
      lane = {fmt::format("{:g}", channel.position->y_um), channel.position->y_um};
      if (has_shanks && channel.group) lane.label = fmt::format("{}: {}", *channel.group, lane.label);
    }
  }
}

void Lanes::assign_lanes(const std::vector<std::size_t>& order, const std::vector<std::size_t>& ends,
                         std::size_t max_lanes) {
  constexpr std::size_t min_parted_pixels = 4;
  // Where the dividing line would hide much of a lane, it gets a lane of its own.
  const std::size_t spare = order.size() * min_parted_pixels > max_lanes ? 1 : 0;
  const std::size_t room = std::min(order.size(), max_lanes - (ends.size() - 1) * 2 * spare);
  lane_of_output_.resize(order.size());
  if (room < order.size()) levels_.resize(order.size());
  for (std::size_t first = 0; const std::size_t end : ends) {
    const std::size_t top = groups_.empty() ? 0 : groups_.back().end + spare,
                      count = std::max<std::size_t>((end - first) * room / order.size(), 1);
    for (std::size_t rank = first; rank < end; ++rank)
      lane_of_output_[order[rank]] = top + (rank - first) * count / (end - first);
    groups_.push_back({top, top + count});
    first = end;
  }
  lanes_.resize(groups_.back().end);
}

void Lanes::arrange_bins(std::size_t channels, std::size_t max_lanes) {
  const std::size_t bins = ops_.front()->output().channels() / channels;
  title_ = "Frequency (Hz)";
  lanes_.resize(std::min(bins, max_lanes));
  for (std::size_t output = 0; output < channels * bins; ++output)
    lane_of_output_.push_back((bins - 1 - output % bins) * size() / bins);
  spectra_ = static_cast<float>(channels);
}

std::optional<std::size_t> Lanes::lane_of(const std::string& channel) const {
  const auto found = lane_of_name_.find(channel);
  return found == lane_of_name_.end() ? std::nullopt : std::optional(found->second);
}

void Lanes::process(const Block& block, std::deque<Column>& columns) {
  std::vector<Download> results(ops_.size(), Download(stream_));
  for (std::size_t index = 0; index < ops_.size(); ++index) ops_[index]->process(block, results[index]);
  std::vector<float>&minimum = results.front().values, &maximum = results.back().values;
  const std::size_t outputs = lane_of_output_.size();
  for (std::size_t row = 0; row < minimum.size() / outputs; ++row) {
    Column& column = columns.emplace_back(Column{
        (results.front().first_frame + static_cast<std::int64_t>(row)) * column_frames_ + shift_frames_,
        std::vector(size(), Extent{INFINITY, -INFINITY})});
    const std::size_t start = row * outputs,
                      count = spectra_ > 0 ? outputs / static_cast<std::size_t>(spectra_) : outputs;
    // The channels' spectra are summed into that of the first.
    for (std::size_t output = count; output < outputs; ++output)
      maximum[start + output % count] += maximum[start + output];
    constexpr float columns_remembered = 1000;
    columns_seen_ = std::min(columns_seen_ + 1, columns_remembered);
    if (std::ranges::min(std::span(minimum).subspan(start, outputs)) < 0) quantity_ = Quantity::waveform;
    column.quantity = quantity_;
    for (std::size_t output = 0; quantity_ == Quantity::waveform && output < levels_.size(); ++output) {
      float& level = levels_[output];
      level += ((minimum[start + output] + maximum[start + output]) / 2 - level) / columns_seen_;
      minimum[start + output] -= level;
      maximum[start + output] -= level;
    }
    for (std::size_t output = 0; output < count; ++output) {
      if (spectra_ > 0)
        maximum[start + output] = 10 * std::log10(maximum[start + output] / spectra_ + 1e-30F);
      Extent& lane = column.lanes[lane_of_output_[output]];
      lane = {std::min(lane.minimum, minimum[start + output]),
              std::max(lane.maximum, maximum[start + output])};
    }
  }
}

void Lanes::reset() {
  for (const auto& op : ops_) op->reset();
  columns_seen_ = 0;
}

}  // namespace dsp
