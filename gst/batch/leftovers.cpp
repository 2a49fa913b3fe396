#include "gst/batch/leftovers.h"

#include <fmt/format.h>
#include <glib.h>

#include <set>

#include "core/io/file/input_file.h"
#include "core/io/formats/sidecar.h"

namespace dsp::batch {
namespace {

namespace fs = std::filesystem;

bool is_named_like(const fs::path& path, const char* pattern) {
  return g_regex_match_simple(pattern, path.filename().c_str(),
                              static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS), {});
}

/// Whether the arrays in it are the parts of a sorting, a recording or a job.
bool explains_its_arrays(const fs::path& folder) {
  return std::ranges::any_of(
      std::array{"spike_times.npy", "params.py", "spikeinterface_info.json", "si_folder.json", "binary.json",
                 "structure.oebin", "info.rhd", "info.rhs", "job.json"},
      [&](const char* name) { return exists_at(folder / name); });
}

std::optional<Leftover> as_leftover(const fs::path& file, bool is_explained) {
  // Anything smaller is rather a list of times or of channels.
  constexpr std::uintmax_t least_bytes = 16 << 10;
  const char* header = is_named_like(file, R"(\.(ap|lf|nidq|obx)\.bin$)") ? ".meta"
                       : is_named_like(file, R"(\.cbin$)")                ? ".ch"
                       : is_named_like(file, R"(\.eeg$)")                 ? ".vhdr"
                       : is_named_like(file, R"(^continuous\.dat$)")      ? "structure.oebin"
                                                                          : nullptr;
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(file, error);
  if (!exists_at(file)) {
    return Leftover{
        file, fmt::format("it is a link to {}, which does not exist", fs::read_symlink(file, error).string()),
        header != nullptr};
  }
  if (header)
    return Leftover{
        file, fmt::format("no {} describes it; restore that, or move the file out of INPUT", header), true};
  if (is_named_like(file, R"(\.(plx|pl2|smrx?|tsq|sev|rec|mda|continuous|fif|fif\.gz|set|gdf|cnt|abf|brw)$)"))
    return Leftover{file, "dspfilesrc cannot read its format"};
  if (is_explained || error || bytes < least_bytes || !is_named_like(file, R"(\.(npy|bin|dat|raw)$)") ||
      !event_sidecar_of(file).empty())
    return std::nullopt;
  return Leftover{file, "no header describes it; if it is a recording, name it as INPUT, with its rate"};
}

struct LeftoverSearch {
  void visit(const fs::path& folder, int depth, bool is_explained) {
    // As deep as `find_streams` looks.
    constexpr int deepest = 7;
    if (exists_at(folder / ".zarray") || exists_at(folder / ".zgroup") || exists_at(folder / "zarr.json"))
      return;
    is_explained |= explains_its_arrays(folder);
    for (const fs::path& path : folder_entries(folder, SIZE_MAX)) {
      std::error_code ignored;
      if (path.filename().string().starts_with('.')) continue;
      if (fs::is_directory(path, ignored)) {
        // A sorter may have written into a session's folder, which says nothing of the folders in that.
        if (depth < deepest && seen.insert(fs::weakly_canonical(path, ignored)).second)
          visit(path, depth + 1, is_explained && !exists_at(folder / "params.py"));
      } else if (!taken.contains(key_of(path))) {
        if (const auto leftover = as_leftover(path, is_explained)) found.push_back(*leftover);
      }
    }
  }

  /// The same for a header and its data, however their folder is reached.
  static fs::path key_of(const fs::path& file) {
    std::error_code ignored;
    return fs::weakly_canonical(file.parent_path(), ignored) / file.stem();
  }

  std::set<fs::path> taken, seen;
  std::vector<Leftover> found;
};

}  // namespace

std::vector<Leftover> leftovers_in(const fs::path& folder, const std::vector<FoundStream>& streams) {
  LeftoverSearch search{.seen = {folder}};
  for (const FoundStream& stream : streams) {
    for (const fs::path& file : stream.files) search.taken.insert(LeftoverSearch::key_of(file));
  }
  search.visit(folder, 0, false);
  return search.found;
}

}  // namespace dsp::batch
