#include "core/io/formats/templates/curation.h"

#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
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

}  // namespace

std::vector<std::int32_t> curated_units(const SorterFolder& folder, std::size_t templates,
                                        const Logger& logger) {
  std::vector<std::int32_t> units(templates);
  std::iota(units.begin(), units.end(), 0);
  const std::set<double> noise = noise_clusters(folder);
  const auto clusters = folder.indices("spike_clusters.npy", limits::channels);
  const auto owners =
      clusters ? folder.indices("spike_templates.npy", templates, clusters->values.size()) : std::nullopt;
  if (owners) {
    std::vector<std::map<std::int32_t, std::size_t>> spikes(templates);
    for (std::size_t spike = 0; const double owner : owners->values) {
      const auto cluster = static_cast<std::int32_t>(clusters->values[spike++]);
      if (owner >= 0 && cluster >= 0) ++spikes[static_cast<std::size_t>(owner)][cluster];
    }
    std::set<std::int32_t> split_off;
    for (std::size_t index = 0; index < templates; ++index) {
      std::size_t most = 0;
      for (const auto& [cluster, count] : spikes[index]) {
        if (!noise.contains(cluster)) split_off.insert(cluster);
        if (count > most) units[index] = cluster;
        most = std::max(most, count);
      }
    }
    for (const std::int32_t unit : units) split_off.erase(unit);
    if (!split_off.empty()) {
      logger.warn(fmt::format(
          "the clusters {:.200} of {} were split off and have no templates, so their spikes count for the "
          "larger part; export the curated sorting from SpikeInterface to give each its own",
          fmt::format("{}", fmt::join(split_off, ", ")), folder.path().string()));
    }
  }
  std::ranges::replace_if(units, [&](std::int32_t unit) { return noise.contains(unit); }, noise_unit);
  return units;
}

}  // namespace dsp
