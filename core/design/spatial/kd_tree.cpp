#include "core/design/spatial/kd_tree.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace dsp {
namespace {

double squared_distance(const Position& a, const Position& b) {
  const double x = a.x_um - b.x_um, y = a.y_um - b.y_um, z = a.z_um - b.z_um;
  return x * x + y * y + z * z;
}

auto along(double Position::* axis) {
  return [axis](const Site& site) { return site.position.*axis; };
}

}  // namespace

KdTree::KdTree(const std::vector<Site>& sites) {
  for (const Site& site : sites) nodes_.push_back({site});
  split(nodes_);
}

void KdTree::split(std::span<Node> nodes) {
  if (nodes.size() < 2) return;
  const auto extent = [&](auto axis) {
    const auto [first, last] = std::ranges::minmax(nodes, {}, along(axis));
    return last.position.*axis - first.position.*axis;
  };
  const auto widest = std::ranges::max({&Position::x_um, &Position::y_um, &Position::z_um}, {}, extent);
  const std::size_t middle = nodes.size() / 2;
  std::ranges::nth_element(nodes, nodes.begin() + middle, {}, along(widest));
  nodes[middle].axis = widest;
  split(nodes.first(middle));
  split(nodes.subspan(middle + 1));
}

void KdTree::search(std::span<const Node> nodes, const Position& centre, const double& reach, auto&& visit) {
  if (nodes.empty()) return;
  const std::size_t middle = nodes.size() / 2;
  const Node& node = nodes[middle];
  const auto before = nodes.first(middle), after = nodes.subspan(middle + 1);
  const double offset = centre.*node.axis - node.position.*node.axis;
  search(offset < 0 ? before : after, centre, reach, visit);
  if (offset * offset > reach) return;
  if (const double squared = squared_distance(centre, node.position); squared <= reach) {
    visit(squared, node.channel);
  }
  search(offset < 0 ? after : before, centre, reach, visit);
}

std::vector<KdTree::Hit> KdTree::within(const Position& centre, double radius_um) const {
  std::vector<Hit> hits;
  search(nodes_, centre, radius_um * radius_um,
         [&](double squared, std::uint32_t channel) { hits.push_back({std::sqrt(squared), channel}); });
  return hits;
}

double KdTree::radius_holding(const Position& centre, std::size_t count) const {
  // The count-th nearest is picked once for every `count` candidates, which costs less than keeping a heap.
  std::vector<double> nearest;
  nearest.reserve(2 * count);
  double reach = std::numeric_limits<double>::infinity();
  const auto tighten = [&] {
    std::ranges::nth_element(nearest, nearest.begin() + count - 1);
    nearest.resize(count);
    reach = nearest.back();
  };
  search(nodes_, centre, reach, [&](double squared, std::uint32_t /*channel*/) {
    nearest.push_back(squared);
    if (nearest.size() == 2 * count) tighten();
  });
  tighten();
  return std::sqrt(reach);
}

}  // namespace dsp
