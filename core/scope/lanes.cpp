#include "core/scope/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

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
  for (const auto& [plain, proper] : {std::pair{"uV", "µV"}, {"^2", "²"}}) {
    if (const auto place = unit.find(plain); place != std::string::npos) unit.replace(place, 2, proper);
  }
  return unit;
}

}  // namespace

Lanes::Lanes(const OpContext& context, const Settings& settings, std::int64_t column_frames,
             std::size_t max_lanes)
    : stream_(context.stream), column_frames_(column_frames) {
  const Rate rate = context.input.rate;
  if (settings.view != View::spectrogram) {
    for (const char* measure : {"min", "max"})
      ops_.push_back(make_op(
          fmt::format("dspstats measure={} window={}", measure, rate.seconds(column_frames)), context));
    arrange_channels(settings.view, max_lanes);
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

void Lanes::arrange_channels(View view, std::size_t max_lanes) {
  const ChannelTable& table = ops_.front()->output().table;
  std::vector<std::size_t> order(table.size());
  std::iota(order.begin(), order.end(), 0);
  const bool is_by_depth = view == View::heat_map && std::ranges::all_of(table, [](const Channel& one) {
                             return one.position.has_value();
                           });
  // The tip of each shank is at its bottom.
  if (is_by_depth) {
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
      return std::tuple(table[index].group, -table[index].position->y_um, -table[index].position->x_um);
    });
  }
  const bool has_shanks = table[order.front()].group != table[order.back()].group;
  title_ = !is_by_depth ? "Channel" : has_shanks ? "Shank: µm from the tip" : "µm from the tip";
  labels_.resize(std::min(table.size(), max_lanes));
  lane_of_output_.resize(table.size());
  if (size() < table.size()) levels_.resize(table.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const Channel& channel = table[order[rank]];
    const std::size_t lane = rank * size() / order.size();
    lane_of_output_[order[rank]] = lane_of_name_[channel.name] = lane;
    labels_[lane] = !is_by_depth ? channel.name
                    : has_shanks ? fmt::format("{}: {:g}", channel.group.value_or(0), channel.position->y_um)
                                 : fmt::format("{:g}", channel.position->y_um);
  }
}

void Lanes::arrange_bins(std::size_t channels, std::size_t max_lanes) {
  const std::size_t bins = ops_.front()->output().channels() / channels;
  title_ = "Frequency (Hz)";
  labels_.resize(std::min(bins, max_lanes));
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
    for (std::size_t output = 0; output < levels_.size(); ++output) {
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
