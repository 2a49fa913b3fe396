#include "core/io/formats/phy/staged_folder.h"

#include <random>

#include "core/base/error.h"
#include "core/base/os/permissions.h"
#include "core/base/os/wildcard.h"

namespace dsp::phy {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view stage_prefix = ".incomplete-";
constexpr std::size_t max_entries = 100'000;
/// What we, Kilosort or Phy put into such a folder, and what a reader would take to be of the new spikes.
constexpr std::array sorting_patterns{"params.py",
                                      "report.html",
                                      "gst-dsp.json",
                                      "amplitudes.npy",
                                      "templates.npy",
                                      "templates_ind.npy",
                                      "template_ind.npy",
                                      "template_feature*.npy",
                                      "spike_*.npy",
                                      "channel_map.npy",
                                      "channel_positions.npy",
                                      "channel_shanks.npy",
                                      "pc_feature*.npy",
                                      "cluster_*.[ct]sv",
                                      "similar_templates.npy",
                                      "whitening_mat*.npy",
                                      "_phy_spikes_subset.*",
                                      "kept_spikes.npy",
                                      "ops.npy",
                                      "phy.log",
                                      ".phy"};

bool is_stage(const fs::path& entry) { return entry.filename().string().starts_with(stage_prefix); }

std::vector<fs::path> sorting_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& entry : folder_entries(folder, max_entries)) {
    if (std::ranges::any_of(sorting_patterns, [&](const char* pattern) {
          return os::matches_wildcard(pattern, entry.filename());
        }))
      files.push_back(entry);
  }
  for (const char* name : {"settings", "sites", "basis", "units", "knots", "weights"}) {
    if (const fs::path file = folder / "model" / fmt::format("{}.npy", name); exists_at(file))
      files.push_back(file);
  }
  return files;
}

/// An earlier sorting with no spikes has both files too.
bool holds_sorting(const fs::path& folder) {
  return exists_at(folder / "params.py") && exists_at(folder / "spike_times.npy");
}

bool have_same_bytes(const InputFile& one, const InputFile& other) {
  if (one.size() != other.size()) return false;
  std::string ours, theirs;
  for (std::uint64_t position = 0; position < one.size() && ours == theirs; position += ours.size()) {
    ours.resize(std::min<std::uint64_t>(one.size() - position, 1 << 20));
    theirs.resize(ours.size());
    one.read(position, std::as_writable_bytes(std::span(ours)));
    other.read(position, std::as_writable_bytes(std::span(theirs)));
  }
  return ours == theirs;
}

/// A table without its header.
std::string label_rows(const fs::path& table) {
  std::string text = exists_at(table) ? InputFile("", table).text() : "";
  std::erase(text, '\r');
  return text.erase(0, text.find('\n'));
}

/// The file that shows that somebody has worked on the sorting. Empty if none does.
std::string sign_of_curation(const fs::path& folder) {
  const fs::path clusters = folder / "spike_clusters.npy", templates = folder / "spike_templates.npy",
                 groups = folder / "cluster_group.tsv";
  for (const char* name : {"cluster_info.tsv", "cluster_groups.csv"}) {
    if (exists_at(folder / name)) return name;
  }
  if (exists_at(clusters) && exists_at(templates) && !have_same_bytes({"", clusters}, {"", templates}))
    return clusters.filename();
  if (exists_at(groups) && label_rows(groups) != label_rows(folder / "cluster_KSLabel.tsv"))
    return groups.filename();
  return "";
}

void check_success(const std::error_code& error, const Destination& folder) {
  if (error)
    fail(ErrorCode::write, "{} cannot be written: {}", file_label(folder.property, folder.path),
         error.message());
}

}  // namespace

void check_destination(const Destination& folder) {
  const std::string label = file_label(folder.property, folder.path);
  if (!exists_at(folder.path)) return folder.check();
  if (os::status_of(folder.path).kind != os::FileStatus::Kind::folder)
    fail(ErrorCode::write, "{} exists and is no folder; choose another name", label);
  check_success(os::check_can_create_in(folder.path), folder);
  if (std::ranges::all_of(folder_entries(folder.path, max_entries), is_stage)) return;
  if (const std::string sign = sign_of_curation(folder.path); !sign.empty()) {
    fail(ErrorCode::write,
         "{} exists and has been curated, as its {} shows, so it is never replaced; choose another name, or "
         "delete the folder",
         label, sign);
  }
  if (const auto files = sorting_files(folder.path); !files.empty() && !holds_sorting(folder.path)) {
    fail(ErrorCode::write, "{} holds no sorting, but has a {} that one would replace; choose another name",
         label, files[0].lexically_relative(folder.path).string());
  }
  if (!folder.overwrite &&
      !(folder.own && folder.own->contains(os::status_of(folder.path / "params.py").stamp)))
    fail(ErrorCode::write, "{} exists; choose another name, or set overwrite=true", label);
  for (const fs::path& file : sorting_files(folder.path)) {
    if (file.filename() != ".phy") Destination{"", file, true}.check();
  }
}

StagedFolder::StagedFolder(Destination folder)
    : folder_(std::move(folder)),
      stage_(folder_.path / fmt::format("{}{:08x}", stage_prefix, std::random_device{}())) {
  check_destination(folder_);
  std::error_code error;
  // A run that was killed has left its files.
  for (const fs::path& entry : folder_entries(folder_.path, max_entries)) {
    if (is_stage(entry)) fs::remove_all(entry, error);
  }
  has_made_folder_ = !exists_at(folder_.path);
  fs::create_directories(stage_ / "model", error);
  if (error) discard();
  check_success(error, folder_);
}

StagedFolder::~StagedFolder() { discard(); }

void StagedFolder::discard() noexcept {
  std::error_code ignored;
  fs::remove_all(stage_, ignored);
  // This fails unless the folder is empty.
  if (has_made_folder_) fs::remove(folder_.path, ignored);
}

Destination StagedFolder::file(const std::string& name) const {
  return {"", stage_ / name, false, folder_.own};
}

void StagedFolder::write_text(const std::string& name, std::string_view text) const {
  OutputFile output(file(name));
  output.append(std::as_bytes(std::span(text)));
  output.close();
}

void StagedFolder::commit() {
  check_destination(folder_);
  // Each move is a pair of paths. The earlier sorting moves into the stage, and is removed with it.
  std::vector<std::pair<fs::path, fs::path>> moves;
  std::vector<fs::path> old = sorting_files(folder_.path), made;
  std::ranges::stable_partition(old, [](const fs::path& file) { return file.filename() == "params.py"; });
  for (const fs::path& file : old) moves.emplace_back(file, stage_ / fmt::format("old-{}", moves.size()));
  for (const fs::path& place : {stage_, stage_ / "model"})
    std::ranges::move(folder_entries(place, max_entries), std::back_inserter(made));
  std::erase(made, stage_ / "model");
  std::ranges::stable_partition(made, [](const fs::path& file) { return file.filename() != "params.py"; });
  for (const fs::path& file : made) {
    const fs::path& target = moves.emplace_back(file, folder_.path / file.lexically_relative(stage_)).second;
    if (const auto permissions = os::permissions_of(target)) os::set_permissions(file, *permissions);
  }

  std::error_code error, ignored;
  fs::create_directory(folder_.path / "model", error);
  std::size_t done = 0;
  while (!error && done < moves.size()) {
    fs::rename(moves[done].first, moves[done].second, error);
    if (!error) ++done;
  }
  while (error && done-- > 0) fs::rename(moves[done].second, moves[done].first, ignored);
  check_success(error, folder_);
  discard();
}

}  // namespace dsp::phy
