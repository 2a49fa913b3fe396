// gst-dsp-run: runs a recipe on many recordings.
#include "core/base/os/signals.h"
#include "gst/batch/batch.h"
#include "gst/batch/player.h"
#include "gst/batch/streams.h"

namespace dsp::batch {
namespace {

/// For --to: the pipeline runs in this process, and nothing is kept of it but its outputs.
bool run_single(const Command& command, const Recipe& recipe) {
  Line line = recipe.line();
  const std::filesystem::path& input = command.inputs[0];
  // A pipe cannot be read twice, so the input is opened only if need be.
  const bool needs_stem = text_of(line).find("{stem}") != std::string::npos;
  fill_in(line, {{"output", command.file},
                 {"stem", needs_stem ? stem_at(input, reading_of(line)) : ""},
                 {"name", input.stem()},
                 {"recording", input},
                 {"folder", std::filesystem::absolute(input).parent_path()}});
  line[0].properties.insert(line[0].properties.begin(), {"location", input});
  share_stream_name(line, input, line[0].get("stream-name").value_or(""));
  if (command.overwrite) allow_overwriting(line);
  print(command.file == "-" ? stderr : stdout, command_for(line));
  if (command.is_dry_run) return true;
  os::catch_ending_signals();
  try {
    play_line(line, {.warn = [](const std::string& words) { print(stderr, "warning: " + words); },
                     .inform = std::bind_front(print, stderr)});
    return true;
  } catch (const Error& error) {
    print(stderr, fmt::format("gst-dsp-run: {}", error.what()));
    return false;
  }
}

int run(programs::Arguments words) try {
  const bool wants_help =
      std::ranges::any_of(words, [](const auto& word) { return word == "--help" || word == "-h"; });
  if (wants_help || words.empty()) {
    std::fputs(usage, wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  const Command command(words);
  const bool has_succeeded = (command.file.empty() ? run_batch : run_single)(command, Recipe(command));
  if (os::is_asked_to_end()) os::end_as_asked();
  return has_succeeded ? 0 : 1;
} catch (const std::exception& error) {
  print(stderr, fmt::format("gst-dsp-run: {}", error.what()));
  return 2;
}

}  // namespace
}  // namespace dsp::batch

int main(int count, char** arguments) {
  return dsp::batch::run(std::vector<std::string>(arguments + 1, arguments + count));
}
