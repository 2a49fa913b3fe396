// Finds the sites near a point without looking at all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

struct Site {
  Position position;
  std::uint32_t channel = 0;
};

class KdTree {
 public:
  struct Hit {
    double distance_um = 0;
    std::uint32_t channel = 0;
  };

  /// All positions are finite.
  explicit KdTree(const std::vector<Site>& sites);

  /// The sites at most `radius_um` away, in no order.
  [[nodiscard]] std::vector<Hit> within(const Position& centre, double radius_um) const;

  /// The least radius that holds `count` sites, which is from 1 to all.
  [[nodiscard]] double radius_holding(const Position& centre, std::size_t count) const;

 private:
  /// The middle node of a range splits it: those before it are no further along `axis`, those after no
  /// nearer.
  struct Node : Site {
    double Position::* axis = &Position::x_um;
  };

  static void split(std::span<Node> nodes);

  /// Calls `visit(squared distance, channel)` for sites within the squared `reach`, which `visit` may shrink.
  static void search(std::span<const Node> nodes, const Position& centre, const double& reach, auto&& visit);

  std::vector<Node> nodes_;
};

}  // namespace dsp
