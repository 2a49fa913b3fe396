// Reads the markers of an XDF file: its streams of text, and those of numbers without a regular rate.
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/events/event_readers.h"
#include "core/io/formats/xdf/parts.h"

namespace dsp {
namespace xdf {
namespace {

std::optional<FrameFinder> finder_for(const EventInput& input, const InputFile& file,
                                      const Contents& contents) {
  for (const auto& [number, stream] : contents.streams) {
    const std::string name = contents.name_of(number);
    if (!input.signal || !stream.is_signal() || !input.stream_name.starts_with(name)) continue;
    const SignalIndex index(file, stream);
    if (index.whole && name == input.stream_name) return FrameFinder(*index.whole);
    for (std::size_t part = 0; part < index.parts.size(); ++part) {
      if (index.name_of(name, part) == input.stream_name) return FrameFinder(index.parts[part]);
    }
  }
  return {};
}

/// Each channel is a list. Several channels of numbers are measurements, such as of a mouse, unless the
/// stream's type says that they are markers.
std::vector<std::int32_t> add_lists(const StreamContents& stream, const std::string& name,
                                    MarkerLists& lists) {
  const bool is_alone = stream.table.size() == 1,
             is_usual = stream.holds_text() || is_alone || lower_case(stream.type).starts_with("marker");
  std::vector<std::int32_t> channels;
  for (const Channel& channel : stream.table)
    channels.push_back(
        lists.channel_of(is_alone ? name : fmt::format("{}.{}", name, channel.name), is_usual));
  return channels;
}

/// `channels` has the list of each channel. Those for which `is_wanted` is false are passed over.
void add_markers(const InputFile& file, const StreamContents& stream, std::span<const std::int32_t> channels,
                 const std::vector<bool>& is_wanted, MarkerLists& lists, std::vector<double>& times_s) {
  if (std::ranges::none_of(channels, [&](std::int32_t channel) { return is_wanted[channel]; })) return;
  const ClockMap map(stream.offsets);
  const NpyType type = stream.number_type().value_or(NpyType{});
  double time_s = 0;
  const auto add = [&](SampleChunk chunk, std::optional<double> stamp_s, std::string_view values) {
    time_s = stamp_s.value_or(time_s + (stream.nominal_hz > 0 ? 1 / stream.nominal_hz : 0));
    const double recorder_s = map.to_recorder_s(time_s, chunk.position);
    if (!(std::abs(recorder_s) < 1e12))
      fail(ErrorCode::format, "{} has a marker of {} at {} s; it is damaged", file.label(), stream.name,
           time_s);
    for (const std::int32_t channel : channels) {
      Marker marker{.channel = channel, .code = no_code};
      if (stream.holds_text()) {
        marker.text = take_text(values).value_or("");
        // A sender with several channels, or with a regular rate, has nothing to say in most samples.
        if (marker.text.empty() && (channels.size() > 1 || stream.nominal_hz > 0)) continue;
      } else {
        marker.text = type.visit(std::as_bytes(std::span(values)).data(),
                                 [](auto number) { return fmt::format("{}", +number); });
        values.remove_prefix(type.bytes);
      }
      if (!is_wanted[channel]) continue;
      check_event_count(file.label(), lists.markers.size(), sizeof(Marker));
      lists.markers.push_back(std::move(marker));
      times_s.push_back(recorder_s);
    }
  };
  for (const SampleChunk chunk : stream.chunks)
    for_each_frame(file, stream, chunk, std::bind_front(add, chunk));
}

}  // namespace
}  // namespace xdf

RecordedEvents read_xdf_markers(const EventInput& input) {
  const InputFile file("location", input.file);
  const xdf::Contents contents(file);
  contents.warn_if_cut(file, input.logger);
  MarkerLists lists;
  std::map<std::uint32_t, std::vector<std::int32_t>> channels;
  for (const auto& [number, stream] : contents.streams) {
    if (!stream.is_signal() && (stream.holds_text() || stream.number_type()))
      channels[number] = xdf::add_lists(stream, contents.name_of(number), lists);
  }
  // The usual lists decide the codes, whether they are selected or not. An eye tracker's may be huge.
  std::vector<bool> is_wanted;
  for (const Channel& list : lists.table()) is_wanted.push_back(list.usable);
  if (!is_wanted.empty() && !input.query.select.empty()) {
    for (const std::size_t list : input.selected(lists.table())) is_wanted[list] = true;
  }
  std::vector<double> times_s;
  for (const auto& [number, own] : channels)
    xdf::add_markers(file, contents.streams.at(number), own, is_wanted, lists, times_s);
  const std::optional<xdf::FrameFinder> finder = xdf::finder_for(input, file, contents);
  // LSL's clock counts from the start of the computer, so without a signal the first marker is frame 0.
  const double first_s = times_s.empty() ? 0 : std::ranges::min(times_s);
  for (std::size_t index = 0; const double time_s : times_s)
    lists.markers[index++].frame = finder ? finder->frame_at(time_s) : input.frame_at(time_s - first_s);
  RecordedEvents recorded = input.pack(std::move(lists));
  if (!finder) recorded.metadata = std::make_shared<Metadata>(Metadata{first_s});
  return recorded;
}

}  // namespace dsp
