// Lists the steps that led to a file.
#include <fmt/format.h>

#include <map>

#include "core/run/listing/sections.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

std::string input_as_text(const StepInput& input, const std::map<std::string, std::size_t>& numbers) {
  std::string text = fmt::format("     read {}{} ({} bytes)", printable(input.path),
                                 input.more > 0 ? fmt::format(" and {} more", input.more) : "", input.bytes);
  if (const auto found = numbers.find(input.made_by); found != numbers.end()) {
    text += fmt::format(", made by step {}", found->second);
  } else if (!input.made_by.empty()) {
    text += ", made by a step that is not listed";
  }
  return text + (input.note.empty() ? "" : "; " + printable(input.note)) + '\n';
}

std::string history_as_text(const std::filesystem::path& path, const HistorySteps& history) {
  constexpr std::size_t max_raw_inputs = 10;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t number = history.size(); const Step& step : history) numbers.emplace(step.id, number--);
  std::string text = fmt::format("History of {}, the latest step first:\n", printable(path));
  for (std::size_t number = history.size(); const Step& step : history) {
    text +=
        fmt::format("{:>3}. gst-dsp {}, {}\n     {}\n", number--, printable(step.version),
                    step.date.empty() ? "which noted neither the date nor the inputs" : printable(step.date),
                    printable(step.command));
    const auto made =
        std::ranges::count_if(step.inputs, [](const auto& one) { return !one.made_by.empty(); });
    for (const StepInput& input : shortened(step.inputs, made + max_raw_inputs))
      text += input_as_text(input, numbers);
  }
  return text;
}

}  // namespace

Section history_section(const std::filesystem::path& path, const HistorySteps& history) {
  return {{{"path", path.string()}, {"steps", history_as_json(history)}}, history_as_text(path, history)};
}

}  // namespace dsp::programs
