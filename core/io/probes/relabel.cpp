#include "core/io/probes/relabel.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/io/file/parameter_file.h"
#include "core/io/probes/probe_file.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

void apply_names(ChannelTable& table, const Labels& labels) {
  if (labels.names.empty() && labels.names_file.empty()) return;
  if (!labels.names.empty() && !labels.names_file.empty())
    fail(ErrorCode::settings, "names and names-file are both set; choose one");
  std::vector<std::string> names;
  if (labels.names.empty()) {
    const InputFile file("names-file", labels.names_file);
    names = parse_names(file.label(), file.text(), table.size());
  }
  for (std::string_view rest = labels.names; !rest.empty();) {
    if (const auto name = trimmed(take_until(rest, ",;\t\r\n"), "\""); !name.empty())
      names.emplace_back(name);
  }
  if (names.size() != table.size())
    fail(ErrorCode::settings, "{} has {} names, but there are {} channels",
         labels.names.empty() ? "names-file" : "names", names.size(), table.size());
  for (std::size_t index = 0; index < table.size(); ++index) table[index].name = names[index];
}

void apply_kinds(ChannelTable& table, const Labels& labels) {
  const ChannelTable before = table;
  for (const std::size_t index : choose_channels("electrodes", labels.electrodes, before))
    table[index].kind = ChannelKind::electrode;
  for (const std::size_t index : choose_channels("analog", labels.analog, before))
    table[index].kind = ChannelKind::analog;
  for (const std::size_t index : choose_channels("digital", labels.digital, before))
    table[index] = {.name = before[index].name, .kind = ChannelKind::digital};
}

/// The count that means 0 stays the same.
void apply_gain(Channel& channel, double gain) {
  if (channel.kind == ChannelKind::digital) return;
  if (channel.gain != 0) {
    channel.offset *= gain / channel.gain;
    channel.resolution *= std::abs(gain / channel.gain);
  }
  channel.gain = gain;
  if (channel.is_electrode()) channel.unit = "uV";
}

}  // namespace

void relabel(ChannelTable& table, const Labels& labels, const Logger& logger) {
  apply_names(table, labels);
  apply_kinds(table, labels);
  if (!labels.probe_file.empty()) apply_probe_file(labels.probe_file, table, logger);
  const std::vector<std::size_t> electrodes = channels_where(table, &Channel::is_electrode);
  if (labels.group_size > 0) {
    if (electrodes.size() % labels.group_size != 0)
      fail(ErrorCode::settings,
           "group-size={} does not divide {} electrodes; name the other channels in analog or digital",
           labels.group_size, electrodes.size());
    for (std::int32_t place = 0; const std::size_t index : electrodes)
      table[index].group = place++ / labels.group_size;
  }
  for (const std::size_t index : choose_channels("unusable", labels.unusable, table))
    table[index].usable = false;

  const std::vector<double> gains = channel_values("gains", labels.gains, labels.gains_file, table);
  if (labels.gain && !gains.empty()) fail(ErrorCode::settings, "gain and gains are both set; choose one");
  for (std::size_t index = 0; index < gains.size(); ++index) apply_gain(table[index], gains[index]);
  if (!labels.gain) return;
  for (const std::size_t index : electrodes) apply_gain(table[index], *labels.gain);
}

}  // namespace dsp
