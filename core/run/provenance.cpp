#include "core/run/provenance.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/file/json.h"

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

}  // namespace

bool ElementSettings::set_if_known(std::string_view option, std::string_view text) {
  const auto found = std::ranges::find(options, option, &Option::name);
  if (found != options.end()) values[found - options.begin()] = found->parse(text);
  return found != options.end();
}

std::string provenance_of(const std::vector<ElementSettings>& elements) {
  std::string line;
  JsonList described;
  std::map<std::string, int> counts;
  for (const auto& [factory, options, values] : elements) {
    line += (line.empty() ? "" : " ! ") + factory;
    JsonObject properties;
    for (std::size_t index = 0; index < options.size(); ++index) {
      const Option& option = options[index];
      const auto [json, launch] = spelled(option, values[index].value_or(option.initial));
      properties.emplace_back(option.name, json);
      if (values[index]) line += fmt::format(" {}={}", option.name, launch);
    }
    described.emplace_back(JsonObject{{"name", fmt::format("{}{}", factory, counts[factory]++)},
                                      {"factory", factory},
                                      {"properties", properties}});
  }
  return JsonValue(JsonObject{{"gst-dsp", DSP_VERSION}, {"pipeline", line}, {"elements", described}}).line();
}

}  // namespace dsp
