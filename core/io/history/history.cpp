#include "core/io/history/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "core/base/error.h"
#include "core/io/formats/sidecar.h"
#include "core/io/history/secrets.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

/// These keep a sidecar quick to write, and far below the size at which readers refuse it.
constexpr std::size_t max_listed_inputs = 1000, max_history_bytes = std::size_t{2} << 20;

/// Of the arrays and the model in a sorting's folder. The folder may hold the recording too.
constexpr std::array sorting_prefixes{"spike",    "events",    "template", "amplitudes",
                                      "channel_", "whitening", "model"};

/// The file's own name stays even if it is a link, since its sidecar goes by that name.
fs::path full_path(const fs::path& path) {
  std::error_code ignored;
  const fs::path full = fs::absolute(path, ignored);
  if (fs::is_directory(full, ignored)) return fs::canonical(full, ignored);
  return fs::weakly_canonical(full.parent_path(), ignored) / full.filename();
}

/// Of a file, or of all files under a folder.
std::int64_t bytes_at(const fs::path& path) {
  std::uint64_t bytes = 0;
  const auto count = [&](const fs::path& file) {
    if (const os::FileStatus status = os::status_of(file); status.kind == os::FileStatus::Kind::regular)
      bytes += status.bytes;
  };
  count(path);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error))
    count(entry->path());
  return static_cast<std::int64_t>(bytes);
}

/// Whether the path holds data of its own, unlike the files that are written beside an output to describe it.
bool is_own_input(const fs::path& path) {
  using enum os::FileStatus::Kind;
  const os::FileStatus::Kind kind = os::status_of(path).kind;
  if (kind != regular && kind != folder) return false;
  const std::string extension = extension_of(path);
  return !(extension == ".json" && is_sidecar(path)) &&
         !(extension == ".meta" && has_sidecar(sibling(path, ".bin")));
}

std::string id_of(const Step& step) {
  return fmt::format("{:016x}", std::hash<std::string>()(history_as_json({step}).line()));
}

Step stored_step(const Json& entry) {
  constexpr std::int64_t max_count = std::int64_t{1} << 52;
  Step step{entry["id"].text(), entry["date"].text(""), entry["gst-dsp"].text(), entry["command"].text()};
  const Json inputs = entry["inputs"];
  if (inputs.size() > max_listed_inputs) inputs.refuse(fmt::format("at most {} inputs", max_listed_inputs));
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Json input = inputs.at(index);
    step.inputs.push_back({input["path"].text(), input["bytes"].whole(0, max_count),
                           input["more"] ? input["more"].whole(0, max_count) : 0, input["made_by"].text(""),
                           input["note"].text("")});
  }
  return step;
}

HistorySteps steps_in(const Json& sidecar) {
  check_sidecar_version(sidecar);
  HistorySteps steps;
  if (const Json list = sidecar["history"]) {
    for (std::size_t index = 0; index < list.size(); ++index) steps.push_back(stored_step(list.at(index)));
  } else if (const Json provenance = sidecar["provenance"]; provenance["pipeline"]) {
    Step& step = steps.emplace_back(Step{.version = provenance["gst-dsp"].text(""),
                                         .command = with_public_addresses(provenance["pipeline"].text())});
    step.id = id_of(step);
  }
  return steps;
}

/// Keeps the last place of each step, which is behind all that have used it.
HistorySteps without_repeats(const HistorySteps& steps) {
  HistorySteps unique;
  std::set<std::string> seen;
  for (const Step& step : std::views::reverse(steps)) {
    if (seen.insert(step.id).second) unique.push_back(step);
  }
  std::ranges::reverse(unique);
  return unique;
}

/// What does not fit is left out of the middle: the first step stays, then those that began with raw files,
/// and then the latest.
HistorySteps within_limit(const HistorySteps& steps) {
  std::vector<bool> is_kept(steps.size());
  std::size_t bytes = 0;
  for (const bool takes_any : {false, true}) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const bool is_end =
          index == 0 || std::ranges::all_of(steps[index].inputs, &std::string::empty, &StepInput::made_by);
      if (is_end == takes_any) continue;
      bytes += history_as_json({steps[index]}).line().size();
      is_kept[index] = index == 0 || bytes <= max_history_bytes;
    }
  }
  HistorySteps kept;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (is_kept[index]) kept.push_back(steps[index]);
  }
  return kept;
}

}  // namespace

fs::path whole_output(const fs::path& path) {
  fs::path full = full_path(path);
  const fs::path parent = full.parent_path();
  if (is_sidecar(sidecar_path(full))) return full;
  // An array's chunks and attributes are files of its folder, which lies in a group.
  fs::path whole = full;
  while (whole.has_relative_path() &&
         (exists_at(whole.parent_path() / ".zarray") || exists_at(whole.parent_path() / ".zgroup")))
    whole = whole.parent_path();
  const bool is_sorters = std::ranges::any_of(sorting_prefixes, [&](const char* prefix) {
    return full.filename().string().starts_with(prefix) &&
           (extension_of(full) == ".npy" || !full.has_extension());
  });
  return whole == full && is_sorters && !event_sidecar_of(parent).empty() ? parent : whole;
}

StoredHistory read_history(const fs::path& path) {
  try {
    std::error_code ignored;
    auto sidecar = sidecar_document_of(path);
    if (!sidecar && fs::is_symlink(path, ignored))
      sidecar = sidecar_document_of(fs::canonical(path, ignored));
    if (!sidecar) return {};
    StoredHistory stored{steps_in(*sidecar)};
    const Json written = (*sidecar)["bytes"];
    if (written && fs::is_regular_file(path, ignored) && !is_sidecar(path) &&
        written.whole() != bytes_at(path))
      stored.note = fmt::format("it has been changed since it was written with {} bytes", written.whole());
    return stored;
  } catch (const Error& error) {
    return {{}, fmt::format("its history cannot be read: {}", error.what())};
  }
}

HistorySteps history_after(Step step, const std::vector<fs::path>& inputs, const Logger& logger) {
  HistorySteps steps(1);
  std::set<fs::path> seen;
  for (const fs::path& given : inputs) {
    if (!is_own_input(given)) continue;
    const fs::path path = whole_output(given);
    if (!seen.insert(path).second) continue;
    StoredHistory stored = read_history(path);
    if (stored.steps.empty() && !stored.note.empty())
      logger.warn(fmt::format("the history will end at {}, since {}", given.string(), stored.note));
    step.inputs.push_back({.path = public_path(path.string()),
                           .bytes = bytes_at(path),
                           .made_by = stored.steps.empty() ? "" : stored.steps[0].id,
                           .note = public_path(stored.note)});
    std::ranges::move(stored.steps, std::back_inserter(steps));
  }
  step.command = with_public_addresses(step.command);
  step.inputs = shortened(std::move(step.inputs), max_listed_inputs);
  step.id = id_of(step);
  steps[0] = std::move(step);
  return within_limit(without_repeats(steps));
}

JsonValue history_as_json(const HistorySteps& history) {
  const auto or_null = [](const std::string& text) { return text.empty() ? JsonValue() : JsonValue(text); };
  JsonList steps;
  for (const Step& step : history) {
    JsonList inputs;
    for (const StepInput& input : step.inputs) {
      JsonObject members{{"path", input.path}, {"bytes", input.bytes}, {"made_by", or_null(input.made_by)}};
      if (input.more > 0) members.emplace_back("more", input.more);
      if (!input.note.empty()) members.emplace_back("note", input.note);
      inputs.emplace_back(members);
    }
    steps.emplace_back(JsonObject{{"id", step.id},
                                  {"date", or_null(step.date)},
                                  {"gst-dsp", step.version},
                                  {"command", step.command},
                                  {"inputs", inputs}});
  }
  return steps;
}

std::vector<StepInput> shortened(std::vector<StepInput> inputs, std::size_t count) {
  if (inputs.size() <= count) return inputs;
  std::ranges::stable_partition(inputs, [](const StepInput& input) { return !input.made_by.empty(); });
  StepInput& last = inputs[count - 1];
  for (const StepInput& other : std::span(inputs).subspan(count)) {
    last.bytes += other.bytes;
    last.more += 1 + other.more;
  }
  inputs.resize(count);
  return inputs;
}

}  // namespace dsp
