#include "gst/batch/record.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/io/file/json.h"
#include "core/io/file/output_file.h"

namespace dsp::batch {
namespace {

namespace fs = std::filesystem;

constexpr const char *record_name = "job.json", *record_content = "gst-dsp-job";
constexpr std::array<std::string_view, 4> state_names{"waiting", "running", "failed", "done"};

Stamps stamps_in(const Json& list) {
  Stamps stamps;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const Json file = list.at(index);
    stamps[file["path"].text()] = {file["bytes"].whole(), file["modified_us"].whole()};
  }
  return stamps;
}

JsonList list_of(const Stamps& stamps) {
  JsonList list;
  for (const auto& [path, stamp] : stamps)
    list.emplace_back(JsonObject{{"path", path}, {"bytes", stamp.bytes}, {"modified_us", stamp.modified_us}});
  return list;
}

}  // namespace

std::optional<Stamp> stamp_of(const fs::path& path) {
  const os::FileStatus status = os::status_of(path);
  if (status.kind == os::FileStatus::Kind::missing) return std::nullopt;
  if (status.kind != os::FileStatus::Kind::folder) {
    const auto [device, inode, bytes, seconds, nanoseconds] = status.stamp;
    return Stamp{bytes, std::clamp<std::int64_t>(seconds, 0, UINT32_MAX) * 1'000'000 + nanoseconds / 1000};
  }
  Stamp total;
  for (const fs::path& entry : folder_entries(path, SIZE_MAX)) {
    const bool is_folder = fs::is_directory(entry);
    if (is_folder && (fs::is_symlink(entry) || Record::read(entry))) continue;
    if (const auto part = entry.filename() == ".lock" ? std::nullopt : stamp_of(entry))
      total = {total.bytes + part->bytes, std::max(total.modified_us, part->modified_us)};
  }
  return total;
}

std::optional<Record> Record::read(const fs::path& folder) try {
  if (!exists_at(folder / record_name)) return std::nullopt;
  const Json json(InputFile("", folder / record_name));
  const auto* state = std::ranges::find(state_names, json["state"].text());
  if (json["content"].text() != record_content || json["version"].whole() != 1 || state == state_names.end())
    return std::nullopt;
  Record record{.recording = json["recording"].text(),
                .state = static_cast<State>(state - state_names.begin()),
                .settings = json["settings"].text(),
                .inputs = stamps_in(json["inputs"]),
                .outputs = stamps_in(json["outputs"]),
                .error = json["error"].text()};
  for (std::size_t index = 0; index < json["warnings"].size(); ++index)
    record.warnings.push_back(json["warnings"].at(index).text());
  return record;
} catch (const Error&) {
  return std::nullopt;
}

void Record::write(const fs::path& folder) const {
  const JsonObject members{{"content", record_content},
                           {"version", 1},
                           {"recording", recording},
                           {"state", state_names.at(static_cast<std::size_t>(state))},
                           {"settings", settings},
                           {"inputs", list_of(inputs)},
                           {"outputs", list_of(outputs)},
                           {"warnings", warnings},
                           {"error", error}};
  const std::string text = JsonValue(members).document();
  OutputFile file({"", folder / record_name, true}, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(text)));
  file.close();
}

fs::path job_folder_around(const fs::path& path) {
  for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (Record::read(folder)) return folder;
  }
  return {};
}

}  // namespace dsp::batch
