#include "gst/batch/recipe.h"

#include <fmt/ranges.h>

#include <array>
#include <ranges>
#include <set>

#include "core/run/provenance.h"

namespace dsp::batch {
namespace {

struct NamedRecipe {
  std::string_view name;
  Band band;
  std::string_view line;
};

constexpr std::array<NamedRecipe, 7> named_recipes{{
    {"sort", Band::spikes, "dspsort ! dspeventsink location={output} file-type=phy"},
    // The phase shift has 1024 taps because a shorter one is inexact near half the sampling rate, and the
    // median, which is not linear, would spread that error over all frequencies.
    {"spikeinterface", Band::spikes, R"(
       dspbadchannels save-file={output}.labels.npy ! dspselect drop=unusable
       ! dspiir highpass=400 zero-phase=true ! dspphaseshift taps=1024 ! dspreference
       ! queue ! dspfilesink location={output})"},
    {"kilosort4", Band::spikes, R"(
       dspselect drop=unusable ! dspmath operation=demean screen=false ! dspreference even=lower
       ! dspiir highpass=300 order=3 zero-phase=true ! dspwhiten neighbours=32 save-file={output}.matrix.npy
       ! dspfilesink location={output} format=S16LE gain=0.005)"},
    {"ibl-ap", Band::spikes, R"(
       dspbadchannels save-file={output}.labels.npy ! dspiir highpass=300 order=3 zero-phase=true
       ! dspphaseshift ! dspinterpolate ! dspdestripe ! queue ! dspfilesink location={output})"},
    {"ibl-lfp", Band::slow, R"(
       dspbadchannels save-file={output}.labels.npy ! dspiir highpass=0.5 lowpass=300 order=3 zero-phase=true
       ! dspphaseshift ! dspinterpolate ! dspreference scope=group ! queue ! dspfilesink location={output})"},
    {"catgt", Band::spikes, R"(
       dspfilesrc select=all ! dspphaseshift ! tee name=shifted
       ! queue ! dspfir highpass=300 lowpass=9000 butterworth=12 zero-phase=true edge=nearest
       ! dspblank amplitude=400 slope=100 settle=20 ! dspreference even=upper
       ! queue ! dspfilesink location={output} format=S16LE
       shifted. ! queue ! dspselect keep=digital ! dspcrossings bit=6 min-duration=0.00017
       ! dspeventsink location={output}.sync.csv count-from=start)"},
    // Every job gets the picture, so this one need do nothing.
    {"quality", Band::fast, "dspfilesrc num-buffers=1 ! fakesink"},
}};

bool has_option(const std::vector<Option>& options, std::string_view name) {
  return std::ranges::count(options, name, &Option::name) > 0;
}

template <class Settings>
Settings settings_in(const Line& line, const std::string& factory, const OptionTable<Settings>& table) {
  ElementSettings element{factory, options_of(table)};
  if (const auto item = std::ranges::find(line, factory, &Item::word); item != line.end()) {
    for (const auto& [name, value] : item->properties) element.set_if_known(name, value);
  }
  return settings_from(table, element.values);
}

/// Whether the last stage puts out events.
bool ends_in_events(const Line& line) {
  for (const Item& item : std::views::reverse(line)) {
    if (std::ranges::count(registered_stages(), item.word, &StageInfo::name) == 0) continue;
    WrittenElement element{item.word, item.word};
    for (const auto& [name, value] : item.properties) {
      if (name != "name") element.properties.emplace_back(name, value);
    }
    const StageSpec stage = element.as_stage();
    return stage.info->output(stage.values) == Port::events;
  }
  return false;
}

/// Whether the events that reach a sink are there for their arrays, which CSV cannot hold.
bool gets_arrays(const Line& line, Line::const_iterator sink) {
  for (auto item = sink; item != line.begin();) {
    --item;
    // A branch goes on at the tee that it names.
    if (const std::size_t stop = item->word.find('.'); stop != std::string::npos) {
      const auto tee = std::ranges::find(line.begin(), item, item->word.substr(0, stop),
                                         [](const Item& one) { return one.get("name"); });
      if (tee != item) item = tee;
    }
    if (std::ranges::count(registered_stages(), item->word, &StageInfo::name) == 0) continue;
    if (item->word == "dspdetect") return item->get("before") || item->get("after");
    return item->word == "dspepoch" || item->word == "dsppsth" || item->word == "dspfeatures";
  }
  return false;
}

}  // namespace

Recipe::Recipe(const Command& command) : format_(command.format) {
  const auto named = std::ranges::find(named_recipes, command.recipe, &NamedRecipe::name);
  has_name_ = named != named_recipes.end();
  if (has_name_) band_ = named->band;
  line_ = parse_line(has_name_ ? named->line : command.recipe);
  if (line_.empty() ||
      (line_.size() == 1 && line_[0].properties.empty() && !line_[0].word.starts_with("dsp"))) {
    fail(ErrorCode::settings, "{} is no recipe; give a line of your own, or one of: {}", command.recipe,
         fmt::join(named_recipes | std::views::transform(&NamedRecipe::name), ", "));
  }
  complete();
  for (const Property& property : command.properties) take(property);
  if (line_[0].get("location"))
    fail(ErrorCode::settings, "the reader's location is given already, as INPUT; leave it out");
  check_outputs(command);
}

/// Adds the source and the sink, if they are missing.
void Recipe::complete() {
  if (line_[0].word != "dspfilesrc") line_.insert(line_.begin(), {{"dspfilesrc"}, {"!"}});
  if (const Item last = line_.back(); last.is_element() && !last.is_sink()) {
    Item sink{ends_in_events(line_) ? "dspeventsink" : "dspfilesink"};
    if (last.word == "dspsort" && format_.empty()) sink.set("file-type", "phy");
    line_.insert(line_.end(), {{"!"}, sink});
  }
  for (Item& item : line_) {
    if ((item.word == "dspfilesink" || item.word == "dspeventsink") && !item.get("location"))
      item.set("location", "{output}");
  }
}

void Recipe::take(const Property& property) {
  const std::size_t stop = property.name.find('.');
  const std::string name = property.name.substr(stop + 1);
  std::string element = property.name.substr(0, stop);
  if (stop == std::string::npos) {
    const bool sorts = std::ranges::count(line_, "dspsort", &Item::word) > 0;
    element = has_option(options_of(device_options()), name)              ? "dspcontext"
              : sorts && has_option(stage_named("dspsort").options, name) ? "dspsort"
                                                                          : "";
  }
  if (element.empty()) return line_[0].set(name, property.value);
  if (element == "dspcontext") return set_context(line_, {name, property.value});
  const auto is_meant = [&](const Item& item) { return item.word == element || item.get("name") == element; };
  if (std::ranges::none_of(line_, is_meant))
    fail(ErrorCode::settings, "{} cannot be set, since the recipe has no {}", property.name, element);
  for (Item& item : line_ | std::views::filter(is_meant)) {
    item.set(name, property.value);
    // What is loaded is not learned, and so not saved.
    if (has_name_ && (name == "labels-file" || name == "matrix-file")) item.set("save-file", "");
  }
}

void Recipe::check_outputs(const Command& command) const {
  std::set<std::filesystem::path> taken{"job.json", "log.txt", "quality.svg", "."};
  bool has_output = false;
  for (const Item& item : line_) {
    for (const Property& property : item.properties) {
      if (!item.writes(property)) continue;
      const bool is_main = property.value.find("{output}") != std::string::npos;
      has_output |= is_main;
      const std::filesystem::path path = std::filesystem::path(property.value).lexically_normal();
      const bool is_outside = path.is_absolute() || *path.begin() == ".." || path == "-" ||
                              path.string().starts_with("{folder}") ||
                              path.string().starts_with("{recording}");
      if (command.file.empty() && (is_outside || !taken.insert(path).second)) {
        fail(ErrorCode::settings,
             "{} {}={} must be a name of its own inside the job's folder, such as lfp.npy", item.word,
             property.name, property.value);
      }
      if (is_main && !format_.empty() && item.get("file-type"))
        fail(ErrorCode::settings, "--format does not apply to file-type={}; leave it out",
             *item.get("file-type"));
    }
  }
  if (!has_output && !(format_.empty() && command.file.empty())) {
    fail(ErrorCode::settings,
         "{} has no effect, since the line names all its outputs; write location={{output}}",
         format_.empty() ? "--to" : "--format");
  }
}

std::string Recipe::output_for(const std::string& name, SampleFormat stored) const {
  const auto sink =
      std::ranges::find(line_, "{output}", [](const Item& item) { return item.get("location"); });
  if (!format_.empty()) return name + "." + format_;
  if (sink != line_.end() && sink->word == "dspeventsink")
    return sink->get("file-type").value_or(name + (gets_arrays(line_, sink) ? ".npy" : ".csv"));
  // The gain of other recordings need not suit 16 bits, nor need the results of other lines.
  return name + (has_name_ && traits(stored).bytes == 2 ? ".bin" : ".npy");
}

void fill_in(Line& line, const std::vector<Property>& fields) {
  for (Item& item : line) {
    for (Property& property : item.properties) {
      std::string filled;
      for (std::string_view rest = property.value; !rest.empty();) {
        const auto field = std::ranges::find_if(
            fields, [&](const Property& one) { return rest.starts_with("{" + one.name + "}"); });
        filled += field == fields.end() ? rest.substr(0, 1) : field->value;
        rest.remove_prefix(field == fields.end() ? 1 : field->name.size() + 2);
      }
      property.value = filled;
    }
  }
}

void share_stream_name(Line& line, const std::filesystem::path& recording, const std::string& stream_name) {
  for (Item& item : line) {
    const bool is_source = item.word == "dspeventsrc";
    const std::string option = is_source ? "stream-name" : "events-stream";
    const std::optional<std::string> file = item.get(is_source ? "location" : "events-file");
    std::error_code ignored;
    if (file && !item.get(option) && std::filesystem::equivalent(*file, recording, ignored))
      item.set(option, stream_name);
  }
}

void set_context(Line& line, const Property& property) {
  if (std::ranges::count(line, "dspcontext", &Item::word) == 0)
    line.insert(line.begin() + 1, {{"!"}, {"dspcontext"}});
  for (Item& item : line) {
    if (item.word == "dspcontext") item.set(property.name, property.value);
  }
}

void allow_overwriting(Line& line) {
  for (Item& item : line) {
    const auto is_output = [&](const Property& property) { return item.writes(property); };
    if (item.word.starts_with("dsp") && std::ranges::any_of(item.properties, is_output))
      item.set("overwrite", "true");
  }
}

FileSettings reading_of(const Line& line) { return settings_in(line, "dspfilesrc", file_options()); }

DeviceSettings device_of(const Line& line) { return settings_in(line, "dspcontext", device_options()); }

}  // namespace dsp::batch
