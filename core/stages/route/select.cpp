// dspselect: keeps, drops, reorders and renames channels, by a selection matrix.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/engine/stage.h"
#include "core/io/file/parameter_file.h"
#include "core/signal/channel_choice.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Select final : public MatrixOp {
 public:
  /// `choose_channels` parses the lists. They all refer to the input's channels.
  struct Settings {
    std::string keep;
    ArraySource map_file;
    std::string drop;
    std::string rename;
  };

  Select(const OpContext& context, const Settings& settings);
};

std::vector<std::size_t> load_channel_map(const ArraySource& source, std::size_t channels) {
  const Array file = load_list("map-file", source);
  if (!file.is_vector())
    fail(ErrorCode::settings, "map-file={} is {}, but a map is one row or column", source,
         describe_shape(file.shape));
  check_channel_count(std::ssize(file.values), limits::derived_channels);
  for (const double index : file.values) {
    if (index < 0 || index >= static_cast<double>(channels) || index != std::floor(index))
      fail(ErrorCode::settings, "map-file={} holds {}, but the channels are 0 to {}", source, index,
           channels - 1);
  }
  return {file.values.begin(), file.values.end()};
}

ChannelTable renamed(const ChannelTable& table, std::string_view renames) {
  ChannelTable result = table;
  for (std::string_view rest = renames; !rest.empty();) {
    const std::string_view item = take_until(rest, ",");
    std::string_view name = item;
    const auto index = find_channel("rename", renames, take_until(name, "="), table);
    if (!index || trimmed(name).empty())
      fail(ErrorCode::settings, "rename has {}, which is not a channel and its new name, such as {}=Cz", item,
           table.front().name);
    result[*index].name = trimmed(name);
  }
  return result;
}

Montage selection_for(const OpContext& context, const Select::Settings& settings) {
  const ChannelTable& table = context.input.table;
  if (!settings.keep.empty() && !settings.map_file.empty())
    fail(ErrorCode::settings, "keep and map-file are both set; choose one");
  std::vector<std::size_t> chosen =
      !settings.map_file.empty()
          ? load_channel_map(settings.map_file, table.size())
          : choose_channels("keep", settings.keep.empty() ? "all" : settings.keep, table);
  if (chosen.empty())
    fail(ErrorCode::settings, "keep={} matches none of the {} channels", settings.keep, table.size());
  std::vector<bool> is_dropped(table.size());
  for (const std::size_t index : choose_channels("drop", settings.drop, table)) is_dropped[index] = true;
  std::erase_if(chosen, [&](std::size_t index) { return is_dropped[index]; });
  if (chosen.empty())
    fail(ErrorCode::settings, "drop={} leaves none of the {} channels", settings.drop, table.size());
  if (settings.keep.empty() && settings.map_file.empty())
    chosen.resize(std::min(chosen.size(), context.constraints.channels.value_or(table.size())));
  return {selection_matrix(chosen), subset(renamed(table, settings.rename), chosen)};
}

Select::Select(const OpContext& context, const Settings& settings)
    : MatrixOp(context, selection_for(context, settings)) {}

OptionTable<Select::Settings> select_options() {
  using Settings = Select::Settings;
  return {
      text("keep", &Settings::keep,
           "Channels to keep, in their new order, such as 0-95,100 or electrodes. If it is not set, all are "
           "kept, or the first N if the next element asks for N channels"),
      array("map-file", &Settings::map_file,
            "A .npy or text file to use instead of keep. For each output channel, it gives the index of the "
            "input channel, counted from 0"),
      text("drop", &Settings::drop,
           "Channels to remove, such as 3,17 or unusable. They are removed even if keep lists them"),
      text("rename", &Settings::rename,
           "Channels to rename, as old=new pairs such as 0=Cz,AP1=Pz. The old channel is given by its name "
           "or its index"),
  };
}

Stage<Select> describe_select() {
  return {{.name = "dspselect",
           .title = "Channel selector",
           .category = StageSummary::Category::converter,
           .summary = "Keeps, drops, reorders and renames channels",
           .usage = "keep=electrodes drop=0",
           .ports = {.changes_channels = true},
           .examples = {{.options = "keep=3,1,5", .channels = 3}}},
          select_options()};
}

const Registration<describe_select> select_registration;

}  // namespace
}  // namespace dsp
