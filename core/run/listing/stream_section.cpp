// Lists a stream's rate, length and channels.
#include <fmt/format.h>

#include "core/io/formats/sidecar.h"
#include "core/run/listing/sections.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

JsonObject stream_as_json(const std::string& name, const Recording& recording) {
  JsonList channels;
  for (const Channel& channel : recording.signal().table) channels.emplace_back(channel_members(channel));
  return {{"name", name},
          {"rate", recording.signal().rate.hz()},
          {"frames", recording.recorded_frames()},
          {"channels", channels}};
}

std::string stream_as_text(const std::string& name, const Recording& recording) {
  const Signal& signal = recording.signal();
  std::string text = fmt::format("{}{}{} channels of {} at {} Hz, {} frames ({:.9g} s)\n", printable(name),
                                 name.empty() ? "" : ": ", signal.channels(), traits(recording.format()).name,
                                 signal.rate.hz(), recording.recorded_frames(),
                                 signal.rate.seconds(recording.recorded_frames()));
  if (const std::vector<FrameSpan> runs = recording.runs();
      runs.size() > 1 || (runs.size() == 1 && runs[0].first > 0)) {
    for (const FrameSpan run : runs) {
      text += fmt::format("  recorded from {:.9g} s to {:.9g} s\n", signal.rate.seconds(run.first),
                          signal.rate.seconds(run.end));
    }
  }
  constexpr std::string_view row =
      "{:>7}  {:<16}  {:<9}  {:>13}  {:>11}  {:<4}  {:>8}  {:>8}  {:>5}  {:>10}  {}\n";
  text += fmt::format(row, "channel", "name", "kind", "gain", "offset", "unit", "x (um)", "y (um)", "group",
                      "delay (us)", "usable");
  const auto shown = [](double number) { return fmt::format("{:.7g}", number); };
  for (std::size_t index = 0; const Channel& channel : signal.table) {
    text += fmt::format(row, index++, printable(channel.name), kind_name(channel.kind), shown(channel.gain),
                        shown(channel.offset), printable(channel.unit),
                        channel.position ? shown(channel.position->x_um) : "-",
                        channel.position ? shown(channel.position->y_um) : "-",
                        channel.group ? std::to_string(*channel.group) : "-", shown(channel.delay_s * 1e6),
                        channel.usable ? "yes" : "no");
  }
  return text;
}

}  // namespace

Section stream_section(const std::string& name, const Recording& recording) {
  return {stream_as_json(name, recording), stream_as_text(name, recording)};
}

}  // namespace dsp::programs
