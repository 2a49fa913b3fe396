#include "core/io/formats/sidecar.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

/// Raise this only for a change that older readers would misread.
constexpr int sidecar_version = 1;
constexpr std::array<std::string_view, 3> kind_names{"electrode", "analog", "digital"};
constexpr std::string_view signal_mark = "gst-dsp-signal", event_mark = "gst-dsp-events";

/// Looks for `mark` in the first 4 KiB. That is faster than parsing each JSON file of a folder, and also
/// recognises a damaged sidecar.
bool has_mark(const std::filesystem::path& path, std::string_view mark) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const InputFile file("", path);
  std::string start(std::min<std::uint64_t>(file.size(), 4096), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  // Also recognises a sidecar that was saved as UTF-16, so that reading it can report the encoding.
  std::erase(start, '\0');
  return start.find(json_string(mark)) != std::string::npos;
}

JsonValue sidecar_with(std::string_view mark, Rate rate, const JsonObject& members,
                       const std::string& provenance) {
  JsonObject all{{"content", mark}, {"version", sidecar_version}, {"rate", rate.hz()}};
  all.insert(all.end(), members.begin(), members.end());
  all.emplace_back("provenance", provenance.empty() ? JsonValue() : JsonValue::parse(provenance));
  return all;
}

Channel channel_from(const Json& entry) {
  const auto kind = std::ranges::find(kind_names, entry["kind"].text());
  if (kind == kind_names.end()) entry["kind"].refuse("electrode, analog or digital");
  Channel channel{.name = entry["name"].text(),
                  .kind = static_cast<ChannelKind>(kind - kind_names.begin()),
                  .gain = entry["gain"].number(),
                  .offset = entry["offset"].number(),
                  .unit = entry["unit"].text(),
                  .delay_s = entry["delay"].number(),
                  .usable = entry["usable"].number() != 0,
                  .resolution = entry["resolution"].number(0),
                  .is_outside = entry["outside"].number(0) != 0};
  if (entry["x"]) channel.position = {entry["x"].number(), entry["y"].number(), entry["z"].number(0)};
  if (entry["group"]) channel.group = entry["group"].whole(INT32_MIN, INT32_MAX);
  if (entry["adc_slot"]) channel.adc_slot = entry["adc_slot"].whole(0, INT32_MAX);
  return channel;
}

}  // namespace

std::filesystem::path sidecar_path(const std::filesystem::path& data) {
  return (data.has_filename() ? data : data.parent_path()).string() + ".json";
}

bool is_sidecar(const std::filesystem::path& path) {
  return has_mark(path, signal_mark) || has_mark(path, event_mark);
}

bool has_sidecar(const std::filesystem::path& data) { return has_mark(sidecar_path(data), signal_mark); }

std::string_view kind_name(ChannelKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

JsonObject channel_members(const Channel& channel) {
  const Position position = channel.position.value_or(Position{NAN, NAN});
  return {{"name", channel.name},     {"kind", kind_name(channel.kind)},
          {"gain", channel.gain},     {"offset", channel.offset},
          {"unit", channel.unit},     {"x", position.x_um},
          {"y", position.y_um},       {"group", channel.group},
          {"delay", channel.delay_s}, {"usable", channel.usable}};
}

JsonValue signal_sidecar(const Sidecar& sidecar, std::span<const FrameSpan> runs,
                         const std::string& provenance) {
  JsonList channels, starts;
  for (std::int64_t stored = 0; const FrameSpan run : runs)
    starts.emplace_back(JsonList{std::exchange(stored, stored + run.end - run.first), run.first});
  for (const Channel& channel : sidecar.signal.table) {
    JsonObject members = channel_members(channel);
    members.insert(members.end(), {{"z", channel.position ? channel.position->z_um : NAN},
                                   {"resolution", channel.resolution},
                                   {"adc_slot", channel.adc_slot},
                                   {"outside", channel.is_outside}});
    channels.emplace_back(members);
  }
  const JsonObject members{{"format", traits(sidecar.format).name},
                           {"frames", sidecar.frames},
                           {"runs", starts},
                           {"channels", channels}};
  return sidecar_with(signal_mark, sidecar.signal.rate, members, provenance);
}

JsonValue event_sidecar(Rate rate, const std::string& provenance) {
  return sidecar_with(event_mark, rate, {}, provenance);
}

Sidecar read_sidecar(const Json& document) {
  if (document["version"].whole() != sidecar_version) {
    document["version"].refuse(fmt::format("{}; read it with a later gst-dsp", sidecar_version));
  }
  const auto format = sample_format_named(document["format"].text());
  if (!format) document["format"].refuse("a sample format such as S16LE");
  const Json channels = document["channels"];
  if (channels.size() == 0 || channels.size() > limits::channels) {
    channels.refuse(fmt::format("1 to {} channels", limits::channels));
  }
  Sidecar sidecar{{Rate::from_hz(document["rate"].positive()), {}}, *format};
  for (std::size_t index = 0; index < channels.size(); ++index) {
    sidecar.signal.table.push_back(channel_from(channels.at(index)));
  }
  if (document["frames"]) sidecar.frames = document["frames"].whole();
  return sidecar;
}

std::optional<Signal> signal_beside(const std::filesystem::path& data, std::size_t channels,
                                    SampleFormat format, const Logger& logger) {
  if (!has_sidecar(data)) return std::nullopt;
  Sidecar sidecar = read_sidecar(Json(InputFile("", sidecar_path(data))));
  if (sidecar.signal.channels() == channels && sidecar.format == format) return std::move(sidecar.signal);
  logger.warn(fmt::format("{} describes {} channels of {}, but the file has {} of {}, so it is ignored",
                          sidecar_path(data).string(), sidecar.signal.channels(), traits(sidecar.format).name,
                          channels, traits(format).name));
  return std::nullopt;
}

}  // namespace dsp
