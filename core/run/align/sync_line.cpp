#include "core/run/align/sync_line.h"

#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/markers.h"
#include "core/io/events/read_events.h"
#include "core/io/formats/spikeglx/meta.h"
#include "core/run/align/channel_scan.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

using Trains = std::vector<PulseTrain>;

std::optional<double> spikeglx_number(const Recording& recording, const std::string& key) {
  if (!recording.metadata()) return std::nullopt;
  const auto& keys = recording.metadata()->spikeglx;
  return keys.contains(key) ? parse_number<double>(keys.at(key)) : std::nullopt;
}

/// SpikeGLX counts an analog sync channel among those that it acquired, which may be more than it saved.
std::optional<std::size_t> saved_column(const FoundStream& stream, double acquired, std::size_t channels) {
  const std::filesystem::path header = sibling(stream.files.at(0), ".meta");
  const auto saved = exists_at(header) ? spikeglx::Meta(header).saved_channels() : std::vector<std::size_t>();
  for (std::size_t column = 0; column < channels; ++column) {
    if (static_cast<double>(column < saved.size() ? saved[column] : column) == acquired) return column;
  }
  return std::nullopt;
}

struct Line {
  std::size_t channel;
  std::optional<int> bit;
  std::optional<double> level;
};

/// A probe and a OneBox have the wave on bit 6 of the word SY. For an NI card, the header says where it is.
std::optional<Line> spikeglx_line(const FoundStream& stream, const Recording& recording) {
  const ChannelTable& table = recording.signal().table;
  const auto last_word = [&](std::string_view name) {
    const auto words = channels_where(table, [&](const Channel& channel) {
      return channel.kind == ChannelKind::digital &&
             (name == "SY" ? channel.name.starts_with(name) : channel.name == name);
    });
    return words.empty() ? std::nullopt : std::optional(words.back());
  };
  if (const auto word = last_word("SY")) {
    // Only the first generation of probes had a choice.
    const double bit = spikeglx_number(recording, "syncImChan").value_or(6);
    return Line{*word, bit >= 0 && bit < 16 ? static_cast<int>(bit) : 6};
  }
  const auto number = spikeglx_number(recording, "syncNiChan");
  if (!number || *number < 0 || *number > limits::channels) return std::nullopt;
  const bool is_analog = spikeglx_number(recording, "syncNiChanType") == 1;
  const auto bit = static_cast<int>(*number);
  const auto column =
      is_analog ? saved_column(stream, *number, table.size()) : last_word(fmt::format("XD{}", bit / 16));
  if (!column) {
    fail(ErrorCode::format, "its header puts the sync wave on {} {}, which was not saved; set sync-channel",
         is_analog ? "analog channel" : "digital line", bit);
  }
  if (!is_analog) return Line{*column, bit % 16};
  std::optional<double> level = spikeglx_number(recording, "syncNiThresh");
  if (level && table[*column].is_electrode()) *level *= 1e6;
  return Line{*column, {}, level};
}

class LineReader {
 public:
  explicit LineReader(const Recording& recording) : recording_(recording) {}

  /// A digital channel without a bit gives a train for each.
  [[nodiscard]] Trains read(const Line& line, std::int64_t stride = 1) const {
    const Channel& channel = recording_.signal().table[line.channel];
    if (!line.bit && (line.level || channel.kind != ChannelKind::digital)) {
      const double level = line.level ? *line.level : middle_level(recording_, line.channel);
      return {train(std::string(trimmed(fmt::format("{} at {:.4g} {}", channel.name, level, channel.unit))),
                    edges_of_bit(level_changes(recording_, {line.channel, level}, stride), 0))};
    }
    const auto changes =
        level_changes(recording_, {line.channel, {}, line.bit ? 1U << *line.bit : ~0U}, stride);
    Trains trains;
    for (int bit = line.bit.value_or(0); bit <= line.bit.value_or(23); ++bit)
      trains.push_back(train(fmt::format("bit {} of {}", bit, channel.name), edges_of_bit(changes, bit)));
    return trains;
  }

  /// Reads only a few frames for each edge of a square wave. If that is not what it finds, it reads all.
  [[nodiscard]] Trains read_square_wave(const Line& line, double period_s) const {
    const Rate rate = recording_.signal().rate;
    const std::int64_t stride = rate.frames(std::min(period_s, 10.0) / 8);
    constexpr std::int64_t least_skipped_bytes = 64 << 10;
    if (line.bit && stride * static_cast<std::int64_t>(recording_.frame_bytes()) >= least_skipped_bytes &&
        !recording_.raw_stretches().empty()) {
      Trains trains = read(line, stride);
      const double expected = rate.seconds(recording_.recorded_frames()) / period_s;
      if (std::abs(static_cast<double>(trains[0].pulses.size()) - expected) <= 1 + 0.05 * expected &&
          std::abs(trains[0].interval_s() / period_s - 1) < 0.01)
        return trains;
    }
    return read(line);
  }

  /// A train for each code in those lists of the recording's events whose names begin with `prefix`.
  [[nodiscard]] Trains read_events_of(const EventQuery& query, const std::string& prefix,
                                      std::optional<std::int64_t> code) const {
    // Its warnings are of other lines, or of missing edges, which the fit copes with.
    const RecordedEvents recorded = read_events(query, {});
    const Rate rate = recording_.signal().rate;
    std::map<std::pair<std::int32_t, std::int64_t>, std::vector<SyncEdge>> edges;
    for (const Marker& marker : markers_in(recorded.events, EventLayout(recorded.kind.fields))) {
      if (code && std::abs(marker.code) != *code) continue;
      const double time_s = recorded.signal.rate.seconds(marker.frame);
      std::vector<SyncEdge>& list = edges[{marker.channel, std::abs(marker.code)}];
      list.push_back({rate.frames(time_s), marker.amplitude > 0});
      if (marker.duration_s > 0) list.push_back({rate.frames(time_s + marker.duration_s), false});
    }
    Trains trains;
    for (auto& [each, list] : edges) {
      const std::string& name = recorded.signal.table.at(each.first).name;
      if (!name.starts_with(prefix)) continue;
      std::ranges::sort(list, {}, [](SyncEdge edge) { return std::pair(edge.frame, edge.rises); });
      trains.push_back(train(name.ends_with(fmt::format(".line{}", each.second))
                                 ? name
                                 : fmt::format("code {} of {}", each.second, name),
                             list));
    }
    if (code && trains.empty()) trains.push_back(train(fmt::format("line {}", *code), {}));
    return trains;
  }

 private:
  [[nodiscard]] PulseTrain train(std::string line, const std::vector<SyncEdge>& edges) const {
    return pulses_of(std::move(line), edges, recording_.runs(), recording_.signal().rate);
  }

  const Recording& recording_;
};

bool has_pulses(const PulseTrain& train) { return train.pulses.size() >= 2; }

/// The only line with pulses, or else the only one with a steady wave of about a second.
PulseTrain the_sync_among(Trains trains) {
  if (trains.size() == 1 && !has_pulses(trains[0])) {
    fail(ErrorCode::format,
         "{} has {}, so there are fewer than two sync edges; check the cable, or set sync-channel, sync-bit "
         "or sync-line",
         trains[0].line, trains[0].pulses.empty() ? "no pulse" : "one pulse");
  }
  std::erase_if(trains, std::not_fn(has_pulses));
  if (trains.empty())
    fail(ErrorCode::format,
         "no digital line has two pulses; for a sync wave on an analog channel, set sync-channel");
  const auto is_like_sync = [](const PulseTrain& train) {
    return train.pulses.size() > 4 && train.is_periodic() && train.interval_s() > 0.45 &&
           train.interval_s() < 2.1;
  };
  if (trains.size() == 1) return std::move(trains[0]);
  if (std::ranges::count_if(trains, is_like_sync) == 1)
    return std::move(*std::ranges::find_if(trains, is_like_sync));
  std::vector<std::string> lines;
  for (const PulseTrain& train : trains)
    lines.push_back(fmt::format("{} ({} pulses)", train.line, train.pulses.size()));
  fail(ErrorCode::settings, "the sync wave may be on {}; set sync-channel and sync-bit, or sync-line",
       fmt::join(lines, " or "));
}

std::size_t chosen_channel(const std::string& name, const ChannelTable& table) {
  const std::vector<std::size_t> chosen = choose_channels("sync-channel", name, table);
  if (chosen.empty()) fail(ErrorCode::settings, "it has no {} channel; set sync-channel or sync-line", name);
  return chosen[0];
}

}  // namespace

PulseTrain read_sync(const std::filesystem::path& location, const FoundStream& stream,
                     const Recording& recording, const SyncChoice& choice) {
  const ChannelTable& table = recording.signal().table;
  const LineReader reader(recording);
  const EventQuery events{location, stream.name};
  // Open Ephys lists the lines of all streams, each under the name of its stream's folder.
  const bool is_open_ephys = stream.files.size() > 1 && extension_of(stream.files[1]) == ".oebin";
  const std::string prefix = is_open_ephys ? stream.files[0].parent_path().filename().string() + "." : "";
  const bool names_channel = !choice.sync_channel.empty();
  if (int{choice.sync_bit.has_value()} + int{choice.sync_level.has_value()} > 1 ||
      (choice.sync_line && (names_channel || choice.sync_bit || choice.sync_level)))
    fail(ErrorCode::settings, "the sync is one of sync-bit, sync-level and sync-line; set only that");
  if (choice.sync_line) return the_sync_among(reader.read_events_of(events, prefix, choice.sync_line));
  if (names_channel)
    return the_sync_among(
        reader.read({chosen_channel(choice.sync_channel, table), choice.sync_bit, choice.sync_level}));

  const std::optional<Line> usual = spikeglx_line(stream, recording);
  if (choice.sync_bit)
    return the_sync_among(reader.read(
        {usual && usual->bit ? usual->channel : chosen_channel("digital", table), choice.sync_bit}));
  if (choice.sync_level) {
    if (!usual || usual->bit)
      fail(ErrorCode::settings, "sync-level needs sync-channel, since the header names no analog sync");
    return the_sync_among(reader.read({usual->channel, {}, choice.sync_level}));
  }
  if (usual) {
    const bool has_pulser = spikeglx_number(recording, "syncSourceIdx") > 0;
    const double period_s = spikeglx_number(recording, "syncSourcePeriod").value_or(0);
    if (!has_pulser || period_s <= 0) return the_sync_among(reader.read(*usual));
    PulseTrain train = the_sync_among(reader.read_square_wave(*usual, period_s));
    train.stated_period_s = period_s;
    return train;
  }

  // Events are quicker to read than a channel.
  Trains trains;
  if (is_open_ephys) trains = reader.read_events_of(events, prefix, {});
  if (std::ranges::any_of(trains, has_pulses)) return the_sync_among(std::move(trains));
  trains.clear();
  for (const std::size_t word : choose_channels("sync-channel", "digital", table))
    std::ranges::move(reader.read({word}), std::back_inserter(trains));
  return the_sync_among(std::move(trains));
}

}  // namespace dsp
