#include "core/io/formats/sidecar.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/signal/losses.h"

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

/// Beyond the end of every file.
constexpr std::int64_t endless_frames = std::int64_t{1} << 54;

JsonList channel_list(const ChannelTable& table, const Metadata& metadata) {
  const std::vector<std::string> ids = metadata.ids_of(table);
  JsonList channels;
  for (const Channel& channel : table) {
    JsonObject members = channel_members(channel);
    members.insert(members.end(), {{"z", channel.position ? channel.position->z_um : NAN},
                                   {"resolution", channel.resolution},
                                   {"adc_slot", channel.adc_slot},
                                   {"outside", channel.is_outside}});
    if (channel.adc_limit != 0) members.emplace_back("adc_limit", channel.adc_limit);
    if (channel.median_size != 0) members.emplace_back("median_size", channel.median_size);
    if (channel.is_whitened) members.emplace_back("is_whitened", true);
    if (!ids.empty()) {
      const std::string& id = ids[channels.size()];
      members.emplace_back(
          "id", metadata.has_integer_ids ? JsonValue(parse_number<std::int64_t>(id)) : JsonValue(id));
    }
    channels.emplace_back(members);
  }
  return channels;
}

/// A list of a sidecar, and the faults that it holds.
struct FaultKey {
  const char* name;
  Fault::Kind kind;
  bool is_certain = true;
};
constexpr std::array<FaultKey, 2> loss_keys{
    {{"bridged", Fault::Kind::bridged}, {"blind", Fault::Kind::blind}}};
/// Those under a signal's key `faults`.
constexpr std::array<FaultKey, 11> fault_keys{{{"flat", Fault::Kind::flat},
                                               {"maybe_flat", Fault::Kind::flat, false},
                                               {"ringing", Fault::Kind::disturbance},
                                               {"maybe_ringing", Fault::Kind::disturbance, false},
                                               {"crosstalk", Fault::Kind::crosstalk},
                                               {"maybe_crosstalk", Fault::Kind::crosstalk, false},
                                               {"step", Fault::Kind::step},
                                               {"maybe_step", Fault::Kind::step, false},
                                               {"swing", Fault::Kind::swing},
                                               {"maybe_swing", Fault::Kind::spoiled, false},
                                               {"dead", Fault::Kind::dead}}};

/// `first_frame` is the recording's frame that the list calls 0.
JsonList fault_list(const Sidecar& sidecar, const FaultKey& key, std::int64_t first_frame) {
  JsonList list;
  if (sidecar.segments.empty()) return list;
  const FrameSpan written{sidecar.segments.front().frames.first, sidecar.segments.back().frames.end};
  for (const Fault& loss : sidecar.losses) {
    if (loss.listed_kind() != key.kind || loss.is_certain != key.is_certain) continue;
    FrameSpan frames = frames_of(loss, sidecar.signal.rate);
    // An edge may fall between two frames.
    if (loss.is_edge()) frames.end = std::max(frames.end, frames.first + 1);
    for (const auto& [first, end] : common_spans({frames}, {written})) {
      JsonList entry{first - first_frame, end - first};
      if (loss.channel != Fault::all_channels) entry.emplace_back(loss.channel);
      list.emplace_back(entry);
    }
  }
  return list;
}

JsonValue clock_of(const Sidecar& sidecar) {
  if (!sidecar.metadata.clock) return {};
  const std::int64_t frame = sidecar.segments.empty() ? 0 : sidecar.segments.front().frames.first;
  const ClockTime time = sidecar.metadata.clock->after(sidecar.signal.rate.seconds(frame));
  const double whole_s = std::floor(std::clamp(time.unix_s, 0.0, 1e11));
  return JsonObject{{"frame", frame},
                    {"utc", fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(static_cast<std::time_t>(whole_s)),
                                        static_cast<int>(1e6 * (time.unix_s - std::floor(time.unix_s))))},
                    {"unix", time.unix_s},
                    {"monotonic", time.monotonic_s}};
}

JsonValue sidecar_with(std::string_view mark, const Sidecar& sidecar, const JsonObject& members) {
  const Metadata& metadata = sidecar.metadata;
  JsonObject all{{"content", mark},
                 {"version", sidecar_version},
                 {"rate", sidecar.signal.rate.hz()},
                 {"complete", sidecar.is_complete},
                 {"warnings", metadata.warnings}};
  all.insert(all.end(), members.begin(), members.end());
  if (sidecar.bytes) all.emplace_back("bytes", *sidecar.bytes);
  all.emplace_back("start_time", metadata.start_s);
  all.emplace_back("clock", clock_of(sidecar));
  if (sidecar.source_rate) all.emplace_back("source_rate", sidecar.source_rate->hz());
  all.emplace_back("is_filtered", metadata.is_filtered);
  if (!metadata.spikeglx.empty())
    all.emplace_back("spikeglx", JsonObject(metadata.spikeglx.begin(), metadata.spikeglx.end()));
  all.emplace_back("channels", channel_list(sidecar.signal.table, metadata));
  const auto parsed = [](const std::string& text) {
    return text.empty() ? JsonValue() : JsonValue::parse(text);
  };
  all.emplace_back("provenance", parsed(sidecar.provenance));
  all.emplace_back("history", parsed(sidecar.history));
  return all;
}

std::vector<StoredSegment> listed_segments(const Json& runs, const Json& filled) {
  constexpr std::int64_t max_frame = endless_frames / 2;
  std::vector<StoredSegment> segments;
  for (std::size_t index = 0, fills = 0; runs && index < runs.size(); ++index) {
    const std::int64_t earliest = segments.empty() ? 0 : segments.back().stored_frame;
    const std::int64_t stored = runs.at(index).at(0).whole(earliest),
                       first = runs.at(index).at(1).whole(-max_frame, max_frame);
    if (!segments.empty()) {
      const Json fill = filled.at(fills);
      const bool is_filled = fill && fill.at(0).whole() + fill.at(1).whole() == stored;
      fills += is_filled ? 1 : 0;
      FrameSpan& before = segments.back().frames;
      before.end = before.first + (is_filled ? fill.at(0).whole(earliest) : stored) - earliest;
    }
    segments.push_back({{first, first + endless_frames}, stored});
  }
  return segments;
}

constexpr std::int64_t max_frame = endless_frames / 2;

/// Reads what `fault_list` wrote into `lists`.
void add_faults(const Json& lists, const FaultKey& key, const Signal& signal, std::vector<Fault>& faults) {
  const Json list = lists[key.name];
  for (std::size_t index = 0; list && index < list.size(); ++index) {
    const Json entry = list.at(index);
    const std::int64_t first = entry.at(0).whole(-max_frame, max_frame),
                       end = first + entry.at(1).whole(0, max_frame);
    Fault fault{key.kind, Fault::all_channels, signal.rate.seconds(first), signal.rate.seconds(end),
                key.is_certain};
    if (entry.size() > 2 || !fault.may_be_on_all()) {
      fault.channel = static_cast<std::int32_t>(entry.at(2).whole(0, std::ssize(signal.table) - 1));
      if (fault.is_made_up()) fault.kind = Fault::Kind::held;
    }
    faults.push_back(fault);
  }
}

Metadata metadata_from(const Json& document, const Signal& signal) {
  Metadata metadata{.is_filtered = document["is_filtered"].number(0) != 0};
  if (const Json start = document["start_time"]) metadata.start_s = start.number();
  if (const Json clock = document["clock"]) {
    metadata.clock = ClockTime{clock["unix"].number(), clock["monotonic"].number()}.after(
        -signal.rate.seconds(clock["frame"].whole(-max_frame, max_frame)));
  }
  for (const FaultKey& key : loss_keys) add_faults(document, key, signal, metadata.losses);
  for (const FaultKey& key : fault_keys) add_faults(document["faults"], key, signal, metadata.losses);
  std::ranges::stable_sort(metadata.losses, {}, &Fault::first_s);
  for (const char* key : lasting_spikeglx_keys) {
    if (const Json value = document["spikeglx"][key]) metadata.spikeglx[key] = value.text();
  }
  const Json warnings = document["warnings"], channels = document["channels"];
  for (std::size_t index = 0; warnings && index < warnings.size(); ++index)
    metadata.warnings.push_back(warnings.at(index).text());
  for (std::size_t index = 0; channels.at(index)["id"]; ++index)
    metadata.ids.push_back(channels.at(index)["id"].text());
  metadata.has_integer_ids = channels.at(0)["id"].is_number();
  return metadata;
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
                  .is_outside = entry["outside"].number(0) != 0,
                  .is_whitened = entry["is_whitened"].number(0) != 0};
  if (entry["adc_limit"]) channel.adc_limit = entry["adc_limit"].whole(0, INT32_MAX);
  if (entry["median_size"]) channel.median_size = entry["median_size"].whole(-INT32_MAX, INT32_MAX);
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

std::filesystem::path event_sidecar_of(const std::filesystem::path& output) {
  for (const std::filesystem::path& path : {output / "gst-dsp.json", sidecar_path(output)}) {
    if (has_mark(path, event_mark)) return path;
  }
  return {};
}

std::optional<Json> sidecar_document_of(const std::filesystem::path& output) {
  if (const std::filesystem::path attributes = output / ".zattrs"; exists_at(attributes)) {
    // Without that key, the copy dates from before the first frame was written.
    if (Json inner = Json(InputFile("", attributes))["gst-dsp"]; inner["complete"]) return inner;
  }
  for (const std::filesystem::path& path : {output / "gst-dsp.json", sidecar_path(output), output}) {
    if (extension_of(path) == ".json" && is_sidecar(path)) return Json(InputFile("", path));
  }
  return std::nullopt;
}

void check_sidecar_version(const Json& document) {
  if (document["version"].whole() != sidecar_version)
    document["version"].refuse(fmt::format("{}; read it with a later gst-dsp", sidecar_version));
}

std::string_view kind_name(ChannelKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

JsonObject channel_members(const Channel& channel) {
  const Position position = channel.position.value_or(Position{NAN, NAN});
  return {{"name", channel.name},     {"kind", kind_name(channel.kind)},
          {"gain", channel.gain},     {"offset", channel.offset},
          {"unit", channel.unit},     {"x", position.x_um},
          {"y", position.y_um},       {"group", channel.group},
          {"delay", channel.delay_s}, {"usable", channel.usable}};
}

JsonValue signal_sidecar(const Sidecar& sidecar) {
  JsonList runs, filled;
  for (std::int64_t end = 0; const auto& [frames, stored] : sidecar.segments) {
    runs.emplace_back(JsonList{stored, frames.first});
    if (stored > end) filled.emplace_back(JsonList{end, stored - end});
    end = stored + frames.end - frames.first;
  }
  JsonObject members{{"format", traits(sidecar.format).name},
                     {"frames", sidecar.frames},
                     {"runs", runs},
                     {"filled", filled}};
  for (const FaultKey& key : loss_keys) members.emplace_back(key.name, fault_list(sidecar, key, 0));
  JsonObject faults;
  for (const FaultKey& key : fault_keys) {
    if (const JsonList list = fault_list(sidecar, key, 0); !list.empty()) faults.emplace_back(key.name, list);
  }
  members.emplace_back("faults", faults);
  return sidecar_with(signal_mark, sidecar, members);
}

JsonValue event_sidecar(const Sidecar& sidecar, std::int64_t first_frame, const EventKind& kind) {
  JsonList searched;
  for (const auto& [frames, stored] : sidecar.segments) {
    if (frames.end > frames.first)
      searched.emplace_back(JsonList{frames.first - first_frame, frames.end - first_frame});
  }
  JsonObject members{{"events", sidecar.frames},
                     {"fields", kind.fields},
                     {"units", kind.units},
                     {"first_frame", first_frame},
                     {"searched", searched}};
  for (const FaultKey& key : loss_keys) members.emplace_back(key.name, fault_list(sidecar, key, first_frame));
  return sidecar_with(event_mark, sidecar, members);
}

Sidecar read_sidecar(const Json& document) {
  check_sidecar_version(document);
  const bool is_of_events = document["content"].text("") == event_mark;
  const auto format = is_of_events ? SampleFormat::f32 : sample_format_named(document["format"].text());
  if (!format) document["format"].refuse("a sample format such as S16LE");
  const Json channels = document["channels"];
  if (channels.size() == 0 || channels.size() > limits::derived_channels)
    channels.refuse(fmt::format("1 to {} channels", limits::derived_channels));
  Sidecar sidecar{{Rate::from_hz(document["rate"].positive()), {}}, *format};
  for (std::size_t index = 0; index < channels.size(); ++index) {
    sidecar.signal.table.push_back(channel_from(channels.at(index)));
  }
  if (document["frames"]) sidecar.frames = document["frames"].whole();
  sidecar.segments = listed_segments(document["runs"], document["filled"]);
  // A sidecar without this key tells only whether the file was closed.
  sidecar.is_complete =
      document["complete"].number(document[is_of_events ? "events" : "frames"] ? 1 : 0) != 0;
  sidecar.metadata = metadata_from(document, sidecar.signal);
  return sidecar;
}

std::optional<Signal> signal_beside(const std::filesystem::path& data, std::size_t channels,
                                    SampleFormat format, std::uint64_t frames, const Logger& logger) {
  if (!has_sidecar(data)) return std::nullopt;
  Sidecar sidecar = read_sidecar(Json(InputFile("", sidecar_path(data))));
  if (sidecar.signal.channels() != channels || sidecar.format != format) {
    logger.warn(fmt::format("{} describes {} channels of {}, but the file has {} of {}, so it is ignored",
                            sidecar_path(data).string(), sidecar.signal.channels(),
                            traits(sidecar.format).name, channels, traits(format).name));
  } else if (sidecar.frames && std::cmp_not_equal(*sidecar.frames, frames)) {
    logger.warn(fmt::format("{} describes {} frames, but the file has {}, so it is ignored",
                            sidecar_path(data).string(), *sidecar.frames, frames));
  } else {
    return std::move(sidecar.signal);
  }
  return std::nullopt;
}

void warn_if_cut_short(const std::filesystem::path& data, const Logger& logger) {
  if (is_sidecar(sidecar_path(data)) && Json(InputFile("", sidecar_path(data)))["complete"].number(1) == 0)
    logger.warn_of_loss(fmt::format("{} is incomplete: the run that wrote it was cut short", data.string()));
}

}  // namespace dsp
