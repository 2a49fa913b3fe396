#include "core/run/provenance.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/io/events/read_events.h"
#include "core/io/history/history.h"

namespace dsp {
namespace {

/// As JSON, and as gst-launch-1.0 reads it.
std::pair<JsonValue, std::string> spelled(const Option& option, const OptionValue& value) {
  const double* number = std::get_if<double>(&value);
  if (option.type == Option::Type::flag) return {*number != 0, *number != 0 ? "true" : "false"};
  if (number && option.type != Option::Type::choice) return {*number, fmt::format("{}", *number)};
  const auto* path = std::get_if<std::string>(&value);
  const std::string text = number ? option.choices.name_of(*number) : path ? *path : "(array)";
  return {text, quoted_for_launch(text)};
}

std::string launch_line_of(const std::vector<ElementSettings>& elements) {
  std::string line;
  for (const auto& [factory, options, values] : elements) {
    line += (line.empty() ? "" : " ! ") + factory;
    for (std::size_t index = 0; index < options.size(); ++index) {
      if (values[index])
        line += fmt::format(" {}={}", options[index].name, spelled(options[index], *values[index]).second);
    }
  }
  return line;
}

}  // namespace

bool ElementSettings::set_if_known(std::string_view option, std::string_view text) {
  const auto found = std::ranges::find(options, option, &Option::name);
  if (found != options.end()) values[found - options.begin()] = found->parse(text);
  return found != options.end();
}

std::string provenance_of(const std::vector<ElementSettings>& elements) {
  JsonList described;
  std::map<std::string, int> counts;
  for (const auto& [factory, options, values] : elements) {
    JsonObject properties;
    for (std::size_t index = 0; index < options.size(); ++index) {
      const Option& option = options[index];
      properties.emplace_back(option.name, spelled(option, values[index].value_or(option.initial)).first);
    }
    described.emplace_back(JsonObject{{"name", fmt::format("{}{}", factory, counts[factory]++)},
                                      {"factory", factory},
                                      {"properties", properties}});
  }
  return JsonValue(JsonObject{{"gst-dsp", DSP_VERSION},
                              {"pipeline", launch_line_of(elements)},
                              {"elements", described}})
      .line();
}

std::string history_of_run(const std::string& command, const std::vector<std::filesystem::path>& inputs,
                           const Logger& logger) {
  Step step{.date = fmt::format("{:%FT%T}Z", fmt::gmtime(std::time(nullptr))),
            .version = DSP_VERSION,
            .command = command};
  return history_as_json(history_after(std::move(step), inputs, logger)).line();
}

std::string history_of_run(const std::vector<ElementSettings>& elements,
                           std::vector<std::filesystem::path> inputs, const Logger& logger) {
  for (const auto& [factory, options, values] : elements) {
    TextProperties texts;
    for (std::size_t index = 0; index < options.size(); ++index) {
      if (const auto* text = values[index] ? std::get_if<std::string>(&*values[index]) : nullptr)
        texts[options[index].name] = *text;
    }
    std::ranges::copy(inputs_named_by(texts), std::back_inserter(inputs));
  }
  return history_of_run(launch_line_of(elements), inputs, logger);
}

bool names_parameter_file(std::string_view option) {
  return option.ends_with("-file") && option != "save-file" && option != "truth-file" &&
         option != "drift-file";
}

bool bears_on_inputs(std::string_view option) {
  return names_parameter_file(option) || option == "model" || option == "events-stream";
}

std::vector<std::filesystem::path> inputs_named_by(const TextProperties& properties) {
  std::vector<std::filesystem::path> inputs;
  for (const auto& [name, text] : properties) {
    if (name == "events-file") {
      const auto stream = properties.find("events-stream");
      std::ranges::copy(files_of_events(text, stream == properties.end() ? "" : stream->second),
                        std::back_inserter(inputs));
    } else if (names_parameter_file(name) || name == "model") {
      inputs.emplace_back(text);
    }
  }
  return inputs;
}

std::vector<std::filesystem::path> files_of_events(const std::filesystem::path& location,
                                                   const std::string& stream_name) try {
  // A folder stands for all within it, and a pipe cannot be read twice.
  if (std::error_code ignored; !std::filesystem::is_regular_file(location, ignored)) return {location};
  // A table that counts frames needs a rate, and any will do.
  std::vector<std::filesystem::path> files = read_events({location, stream_name, 30000}, {}).files;
  files.insert(files.begin(), location);
  return files;
} catch (const Error&) {
  // The element says what is wrong.
  return {location};
}

}  // namespace dsp
