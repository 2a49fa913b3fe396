#include "core/design/spatial/source_density.h"

#include <algorithm>
#include <cmath>
#include <valarray>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/base/text.h"
#include "core/design/spatial/neighbourhoods.h"

namespace dsp {
namespace {

/// Coordinates that differ by less than this count as equal.
constexpr double same_place_um = 1;
/// Columns that are further apart than this belong to different shanks, even if they have the same group.
constexpr double shank_distance_um = 120;
/// No derivative is taken across a gap of more than this many usual steps, such as that between two banks.
constexpr double max_gap_steps = 10;

struct DepthSite {
  std::size_t channel;
  double x_um, y_um;
};
using DepthSites = std::vector<DepthSite>;

/// Sorts the sites by one coordinate, and parts them wherever it jumps by more than `gap_um`.
std::vector<DepthSites> parted(DepthSites sites, double DepthSite::* coordinate, double gap_um) {
  std::ranges::stable_sort(sites, {}, coordinate);
  std::vector<DepthSites> parts;
  for (const DepthSite& site : sites) {
    if (parts.empty() || site.*coordinate - parts.back().back().*coordinate > gap_um) parts.emplace_back();
    parts.back().push_back(site);
  }
  return parts;
}

double mean_of(const DepthSites& sites, double DepthSite::* coordinate) {
  double sum = 0;
  for (const DepthSite& site : sites) sum += site.*coordinate;
  return sum / static_cast<double>(sites.size());
}

std::vector<DepthSites> sites_by_shank(const ChannelTable& table, double spacing_um) {
  if (spacing_um > 0 && spacing_um <= same_place_um)
    fail(ErrorCode::settings, "spacing={} must be above {}; it is in micrometres", spacing_um, same_place_um);
  std::vector<DepthSites> shanks;
  for (const auto& [group, members] : electrodes_by_group(table)) {
    DepthSites sites;
    for (const std::size_t index : members) {
      const Channel& channel = table[index];
      if (spacing_um > 0) {
        sites.push_back({index, 0, spacing_um * static_cast<double>(sites.size())});
      } else if (channel.position) {
        sites.push_back({index, channel.position->x_um, channel.position->y_um});
      } else if (channel.usable) {
        fail(ErrorCode::settings,
             "electrode {} has no position; give the source a probe-file, or set spacing to the distance "
             "between the electrodes of a linear probe, in micrometres",
             channel.name);
      }
    }
    std::ranges::move(parted(sites, &DepthSite::x_um, shank_distance_um), std::back_inserter(shanks));
  }
  return shanks;
}

/// The weights that give the fit's second derivative, per µm². They are proportional to the part of y² that
/// the other terms cannot explain. Empty if the term in x would more than double the noise, as when it cannot
/// be told from y².
SparseRow curvature_weights(const DepthSites& sites, bool fits_x) {
  const auto centred = [&](double DepthSite::* coordinate) {
    std::valarray<double> values(sites.size());
    for (std::size_t index = 0; index < sites.size(); ++index) values[index] = sites[index].*coordinate;
    return values -= mean_of(sites, coordinate);
  };
  using Column = const std::valarray<double>&;
  const auto dot = [](Column one, Column other) { return (one * other).sum(); };
  const auto count = static_cast<double>(sites.size());
  const std::valarray<double> y = centred(&DepthSite::y_um);
  std::valarray<double> x = centred(&DepthSite::x_um), square = y * y - dot(y, y) / count;
  x -= y * (dot(x, y) / dot(y, y));
  square -= y * (dot(square, y) / dot(y, y));
  if (fits_x && dot(x, x) > count * same_place_um * same_place_um) {
    const double before = dot(square, square);
    square -= x * (dot(square, x) / dot(x, x));
    if (dot(square, square) < before / 4) return {};
  }
  square *= 2 / dot(square, square);
  SparseRow row;
  for (std::size_t index = 0; index < sites.size(); ++index) row.add(sites[index].channel, square[index]);
  return row;
}

/// The electrodes of one shank, in rows of one depth.
class DepthRows {
 public:
  DepthRows(const DepthSites& sites, const ChannelTable& table)
      : usable_(parted(sites, &DepthSite::y_um, same_place_um)) {
    std::vector<double> steps_um;
    for (DepthSites& row : usable_) {
      const double y_um = mean_of(row, &DepthSite::y_um);
      if (!y_um_.empty()) steps_um.push_back(y_um - y_um_.back());
      y_um_.push_back(y_um);
      std::erase_if(row, [&](const DepthSite& site) { return !table[site.channel].usable; });
    }
    if (!steps_um.empty()) max_gap_um_ = max_gap_steps * upper_median(steps_um);
  }

  [[nodiscard]] const std::vector<double>& y_um() const { return y_um_; }

  /// The second derivative at each depth. A row is empty unless there are usable electrodes on both sides.
  [[nodiscard]] SparseMatrix curvatures() const {
    SparseMatrix matrix;
    for (std::ptrdiff_t row = 0; row < std::ssize(y_um_); ++row) {
      const int least = usable_[row].empty() ? 2 : 1;
      SparseRow weights;
      for (int reach = least; reach <= least + 2 && weights.columns.empty(); ++reach)
        weights = curvature_at(row, reach, true);
      matrix.push_back(weights.columns.empty() ? curvature_at(row, least, false) : weights);
    }
    return matrix;
  }

 private:
  /// From this row, and up to `reach` rows with usable electrodes on each side.
  [[nodiscard]] SparseRow curvature_at(std::ptrdiff_t row, int reach, bool fits_x) const {
    DepthSites sites = usable_[row];
    int rows = sites.empty() ? 0 : 1;
    for (const int direction : {-1, 1}) {
      int found = 0;
      for (std::ptrdiff_t last = row, next = row + direction;
           found < reach && next >= 0 && next < std::ssize(y_um_) &&
           std::abs(y_um_[next] - y_um_[last]) <= max_gap_um_;
           next += direction) {
        if (usable_[next].empty()) continue;
        sites.insert(sites.end(), usable_[next].begin(), usable_[next].end());
        last = next;
        ++found;
      }
      if (found == 0) return {};
      rows += found;
    }
    return rows < 3 ? SparseRow() : curvature_weights(sites, fits_x);
  }

  std::vector<DepthSites> usable_;
  std::vector<double> y_um_;
  double max_gap_um_ = 0;
};

/// Each row that is not empty becomes a mean of those within four deviations. They are weighted by the
/// Gaussian, and by the thickness of their layers, so that closer rows do not count for more.
SparseMatrix smoothed_along(const SparseMatrix& rows, const std::vector<double>& y_um, double deviation_um) {
  SparseMatrix matrix(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].columns.empty()) continue;
    const std::size_t first = std::ranges::lower_bound(y_um, y_um[row] - 4 * deviation_um) - y_um.begin(),
                      end = std::ranges::upper_bound(y_um, y_um[row] + 4 * deviation_um) - y_um.begin();
    if (end - first > max_neighbours) {
      fail(ErrorCode::settings, "smooth={} reaches over {} depths, and the limit is {}; lower it",
           deviation_um, end - first, max_neighbours);
    }
    double total = 0;
    for (std::size_t other = first; other < end; ++other) {
      const SparseRow& part = rows[other];
      if (part.columns.empty()) continue;
      const double share = std::exp(-std::pow((y_um[other] - y_um[row]) / deviation_um, 2) / 2) *
                           (y_um[other + 1] - y_um[other - 1]);
      total += share;
      for (std::size_t term = 0; term < part.columns.size(); ++term)
        matrix[row].add(part.columns[term], share * part.weights[term]);
    }
    for (double& weight : matrix[row].weights) weight /= total;
  }
  return matrix;
}

/// Samples without a unit are taken as they are.
double microvolts_of(const Channel& channel) {
  const auto microvolts = channel.unit.empty() ? 1 : microvolts_in(channel.unit);
  if (!microvolts) {
    fail(ErrorCode::settings, "electrode {} is in {}, and the current source density needs a voltage",
         channel.name, channel.unit);
  }
  return *microvolts;
}

}  // namespace

Montage source_density_montage(const ChannelTable& input, const SourceDensitySettings& settings) {
  // 1 S/m times 1 µV/µm² is 1000 µA/mm³.
  const double factor = -1000 * settings.conductivity;
  const std::vector<DepthSites> shanks = sites_by_shank(input, settings.spacing_um);
  const auto group_of = [&](const DepthSites& sites) { return input[sites[0].channel].group; };
  const bool shares_groups = std::ranges::adjacent_find(shanks, {}, group_of) != shanks.end();
  Montage montage;
  for (std::int32_t shank = 0; shank < std::ssize(shanks); ++shank) {
    const DepthSites& sites = shanks[shank];
    const Channel& sample = input[sites[0].channel];
    const std::optional<std::int32_t> group = shares_groups ? shank : sample.group;
    const std::string prefix = shanks.size() > 1 && group ? fmt::format("CSD{}_", *group) : "CSD";
    const double x_um = mean_of(sites, &DepthSite::x_um);
    const DepthRows rows(sites, input);
    SparseMatrix matrix = rows.curvatures();
    if (settings.smooth_um > 0) matrix = smoothed_along(matrix, rows.y_um(), settings.smooth_um);
    for (std::size_t depth = 1; depth + 1 < matrix.size(); ++depth) {
      SparseRow& row = montage.matrix.emplace_back(std::move(matrix[depth]));
      double step_squared = 0;
      for (std::size_t term = 0; term < row.columns.size(); ++term) {
        const Channel& channel = input[row.columns[term]];
        row.weights[term] *= factor * microvolts_of(channel);
        step_squared += std::pow(row.weights[term] * channel.resolution, 2);
      }
      montage.table.push_back({.name = fmt::format("{}{:g}", prefix, rows.y_um()[depth]),
                               .unit = sample.unit.empty() ? "" : source_density_unit,
                               .position = Position{x_um, rows.y_um()[depth]},
                               .group = group,
                               .usable = !row.columns.empty(),
                               .resolution = std::sqrt(step_squared)});
    }
  }
  if (montage.table.empty()) {
    fail(ErrorCode::settings,
         "no shank has electrodes at three depths, which the current source density needs; depth is the y of "
         "the positions, or else set spacing");
  }
  montage.carry_others(input);
  return montage;
}

}  // namespace dsp
