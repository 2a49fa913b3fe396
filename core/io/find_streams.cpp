// Finds the streams in a file or under a folder, and names them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/io/formats/readers.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

/// Deep enough for one subject's folder of sessions. The two limits keep a search of a whole disk quick.
constexpr int deepest_folder = 7;
constexpr std::size_t max_entries = 100000;

std::vector<FoundStream> streams_at(const fs::path& path) {
  for (const auto find : formats) {
    if (auto streams = find(path); !streams.empty()) return streams;
  }
  return {};
}

class FolderSearch {
 public:
  explicit FolderSearch(const fs::path& location) : label_(file_label("location", location)) {
    visit(location, 0);
    for (FoundStream& stream : spikeglx_streams(spikeglx_headers_)) add(std::move(stream));
    if (!streams.empty()) return;
    fail(ErrorCode::not_found, "{} is a folder without a recording of a known format; name a file in it",
         label_);
  }

  std::vector<FoundStream> streams;

 private:
  /// Ignores duplicates: a recording is found once through its header and again through its data file.
  void add(FoundStream stream) {
    if (seen_.emplace(stream.files.at(0), stream.name).second) streams.push_back(std::move(stream));
  }

  /// Adds the streams at `path`.
  bool take(const fs::path& path) try {
    std::vector<FoundStream> found = streams_at(path);
    for (FoundStream& stream : found) add(std::move(stream));
    return !found.empty();
  } catch (const Error& error) {
    // A damaged header gives the same error for each of its data files; one is enough.
    if (!failures_.insert(error.what()).second) return true;
    add(damaged_stream(path));
    return true;
  }

  void visit(const fs::path& folder, int depth) {
    if (take(folder)) return;
    std::vector<fs::path> intan, neuralynx;
    for (const fs::path& path : folder_entries(folder, max_entries - entries_)) {
      if (++entries_ >= max_entries) {
        fail(ErrorCode::settings, "{} holds more than {} files; name the recording's own folder", label_,
             max_entries);
      }
      std::error_code ignored;
      if (path.filename().string().starts_with('.')) continue;
      if (fs::is_directory(path, ignored)) {
        if (depth < deepest_folder && !fs::equivalent(path, folder, ignored)) visit(path, depth + 1);
      } else if (extension_of(path) == ".meta") {
        if (!has_sidecar(sibling(path, ".bin"))) spikeglx_headers_.push_back(path);
      } else if (extension_of(path) == ".rhd" || extension_of(path) == ".rhs") {
        intan.push_back(path);
      } else if (extension_of(path) == ".ncs") {
        neuralynx.push_back(path);
      } else if (extension_of(path) != ".npy" || has_sidecar(path)) {
        // A bare .npy file is more often a sorter's result than a recording.
        if (has_sidecar(path) || !exists_at(sibling(path, ".meta"))) take(path);
      }
    }
    for (FoundStream& stream : intan_streams(intan)) add(std::move(stream));
    for (FoundStream& stream : neuralynx_streams(neuralynx)) add(std::move(stream));
  }

  std::string label_;
  std::size_t entries_ = 0;
  std::vector<fs::path> spikeglx_headers_;
  std::set<std::pair<fs::path, std::string>> seen_;
  std::set<std::string> failures_;
};

/// Makes stream names unique. If any repeats or is empty, each is prefixed with its path, without the folders
/// that all share.
void name_apart(std::vector<FoundStream>& streams) {
  std::set<std::string> names;
  for (const FoundStream& stream : streams) names.insert(stream.name);
  if (streams.size() == 1 || (names.size() == streams.size() && !names.contains(""))) return;

  fs::path shared = streams[0].place.parent_path();
  for (const FoundStream& stream : streams) {
    while (shared.has_relative_path() && *stream.place.lexically_relative(shared).begin() == "..") {
      shared = shared.parent_path();
    }
  }
  for (FoundStream& stream : streams) {
    const fs::path place = shared.empty() ? stream.place : stream.place.lexically_relative(shared);
    if (place == ".") continue;
    stream.name = stream.name.empty() ? place : place / stream.name;
    for (FoundStream& other : stream.unlisted) other.name = place / other.name;
  }
}

bool ends_with_part(std::string_view name, std::string_view end) {
  return name.size() > end.size() && name.ends_with(end) &&
         std::string_view("/.").find(name[name.size() - end.size() - 1]) != std::string_view::npos;
}

}  // namespace

FoundStream damaged_stream(const fs::path& file) {
  return {"", file, {file}, [failure = std::current_exception()](auto&&...) -> std::unique_ptr<Recording> {
            std::rethrow_exception(failure);
          }};
}

std::vector<FoundStream> find_streams(const fs::path& location) {
  const std::string label = file_label("location", location);
  if (!exists_at(location)) fail(ErrorCode::not_found, "{} does not exist", label);
  std::error_code ignored;
  std::vector<FoundStream> streams;
  if (fs::is_directory(location, ignored)) {
    // The Open Ephys and Zarr readers use the names of parent folders, so the path must be absolute.
    streams = FolderSearch(fs::canonical(location)).streams;
  } else if (const fs::path folder = folder_described_by(location); !folder.empty()) {
    streams = FolderSearch(folder).streams;
  } else if (streams = streams_at(location); streams.empty()) {
    streams = {headerless_stream(location)};
  }
  name_apart(streams);
  return streams;
}

const FoundStream& choose_stream(const std::vector<FoundStream>& streams, const fs::path& location,
                                 const std::string& name) {
  if (name.empty() && streams.size() == 1) return streams[0];
  const auto main = std::ranges::find_if(streams, &FoundStream::is_main);
  if (name.empty() && main != streams.end() &&
      std::ranges::count(streams, main->place, &FoundStream::place) == std::ssize(streams))
    return *main;
  std::vector<std::string> names;
  std::vector<const FoundStream*> partly;
  std::vector<const FoundStream*> all;
  for (const FoundStream& stream : streams) all.push_back(&stream);
  for (const FoundStream& stream : streams) {
    for (const FoundStream& other : stream.unlisted) all.push_back(&other);
  }
  for (const FoundStream* stream : all) {
    if (stream->name == name) return *stream;
    if (!name.empty() && ends_with_part(stream->name, name)) partly.push_back(stream);
    names.push_back(stream->name);
  }
  if (partly.size() == 1) return *partly[0];

  const std::string label = file_label("location", location);
  if (names[0].empty())
    fail(ErrorCode::settings, "{} has no named streams; leave out stream-name={}", label, name);
  if (name.empty()) {
    fail(ErrorCode::settings, "{} holds {} streams; set stream-name to one of: {}", label, streams.size(),
         fmt::join(names, ", "));
  }
  fail(ErrorCode::settings, "stream-name={} is {} the streams of {}: {}", name,
       partly.empty() ? "not among" : "the end of several of", label, fmt::join(names, ", "));
}

}  // namespace dsp
