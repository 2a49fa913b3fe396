#include "core/io/formats/templates/curation.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/file/npy_header.h"
#include "core/io/file/table_file.h"

namespace dsp {
namespace {

/// Until Phy saves, Kilosort's cluster_group.tsv has its own labels under another heading, and none is noise.
std::set<double> noise_clusters(const SorterFolder& folder) {
  const auto is_id = [](std::string_view heading) { return heading == "cluster_id" || heading == "id"; };
  for (const char* name : {"cluster_group.tsv", "cluster_info.tsv", "cluster_groups.csv"}) {
    if (!folder.has(name)) continue;
    const Table table =
        read_table(InputFile("", folder.path() / name), {TableHints::Content::records, is_id});
    const std::vector<std::string>& headings = table.headings();
    const auto id = std::ranges::find_if(headings, is_id), label = std::ranges::find(headings, "group");
    if (id == headings.end() || label == headings.end()) continue;
    std::set<double> noise;
    for (std::size_t row = 0; const double cluster : table.numbers(id - headings.begin())) {
      if (lower_case(table.text(row++, label - headings.begin())) == "noise") noise.insert(cluster);
    }
    return noise;
  }
  return {};
}

/// Adds up the features of the spikes for which `part_of` gives a part.
void add_features(const SorterFolder& folder, std::size_t spikes, const auto& part_of) {
  const InputFile file("", folder.path() / "pc_features.npy");
  const NpyHeader header = read_npy_header(file);
  if (header.shape.size() != 3 || header.shape[0] != spikes || header.is_fortran_order ||
      header.shape[1] > 64 || header.shape[2] > 1024)
    fail(ErrorCode::format, "{} is {}, but there are {} spikes", file.label(), describe_shape(header.shape),
         spikes);
  const std::size_t width = header.shape[1] * header.shape[2], row_bytes = width * header.type.bytes,
                    at_once = 4096;
  std::vector<std::byte> rows;
  for (std::size_t spike = 0; spike < spikes; ++spike) {
    if (spike % at_once == 0) {
      rows.resize(std::min(at_once, spikes - spike) * row_bytes);
      file.read(header.data_position + spike * row_bytes, rows);
    }
    CuratedPart* part = part_of(spike);
    if (!part) continue;
    part->features.resize(width);
    for (std::size_t index = 0; index < width; ++index)
      part->features[index] += header.type.number_at(rows.data(), spike % at_once * width + index) /
                               static_cast<double>(part->spikes);
  }
}

}  // namespace

std::size_t numbers_in(const SorterFolder& folder, std::string_view name) {
  const auto numbers = folder.indices(name, limits::channels);
  return numbers ? static_cast<std::size_t>(std::ranges::max(numbers->values) + 1) : 0;
}

std::vector<std::vector<CuratedPart>> curated_parts(const SorterFolder& folder, std::size_t templates,
                                                    bool with_features) {
  const auto clusters = folder.indices("spike_clusters.npy", limits::channels);
  const auto owners =
      clusters ? folder.indices("spike_templates.npy", templates, clusters->values.size()) : std::nullopt;
  const std::size_t spikes = owners ? owners->values.size() : 0;
  std::vector<std::map<std::int32_t, CuratedPart>> found(templates);
  const auto parts_of = [&](std::size_t spike) {
    return owners->values[spike] < 0 || clusters->values[spike] < 0
               ? nullptr
               : &found[static_cast<std::size_t>(owners->values[spike])];
  };
  for (std::size_t spike = 0; spike < spikes; ++spike) {
    if (auto* parts = parts_of(spike)) ++(*parts)[static_cast<std::int32_t>(clusters->values[spike])].spikes;
  }
  if (with_features && std::ranges::any_of(found, [](const auto& parts) { return parts.size() > 1; })) {
    add_features(folder, spikes, [&](std::size_t spike) {
      auto* parts = parts_of(spike);
      return parts && parts->size() > 1 ? &(*parts)[static_cast<std::int32_t>(clusters->values[spike])]
                                        : nullptr;
    });
  }

  const std::set<double> noise = noise_clusters(folder);
  std::vector<std::vector<CuratedPart>> all(templates);
  for (std::size_t index = 0; index < templates; ++index) {
    if (found[index].empty()) found[index].try_emplace(static_cast<std::int32_t>(index));
    for (auto& [cluster, part] : found[index])
      all[index].push_back({cluster, noise.contains(cluster), part.spikes, std::move(part.features)});
    std::ranges::stable_sort(all[index], std::greater(), &CuratedPart::spikes);
  }
  return all;
}

std::vector<std::int32_t> curated_units(const SorterFolder& folder, std::size_t templates,
                                        const Logger& logger) {
  std::vector<std::int32_t> units;
  std::set<std::int32_t> split_off;
  for (const std::vector<CuratedPart>& parts : curated_parts(folder, templates)) {
    units.push_back(parts[0].is_noise ? noise_unit : parts[0].cluster);
    for (const CuratedPart& part : parts) {
      if (!part.is_noise) split_off.insert(part.cluster);
    }
  }
  for (const std::int32_t unit : units) split_off.erase(unit);
  if (!split_off.empty()) {
    logger.warn(fmt::format(
        "the clusters {:.200} of {} were split off and have no templates, so their spikes count for the "
        "larger part; export the curated sorting from SpikeInterface to give each its own",
        fmt::format("{}", fmt::join(split_off, ", ")), folder.path().string()));
  }
  return units;
}

}  // namespace dsp
