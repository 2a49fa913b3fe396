#include "core/design/spatial/neighbourhoods.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tests/core/design/refusal.h"

namespace dsp {
namespace {

using Channels = Neighbourhoods::value_type;

ChannelTable line(std::size_t channels, double pitch_um) {
  ChannelTable table(channels);
  for (std::size_t index = 0; index < channels; ++index) table[index].position = {0, pitch_um * index, 0};
  return table;
}

// The sites lie on a lattice, so that ties abound and integers give the exact answer. The table has them in
// millimetres rounded to float32, and converted.
TEST(Neighbourhoods, AgreeWithExactArithmeticThoughPositionsAreRounded) {
  constexpr std::uint32_t channels = 400;
  std::mt19937 random(1);
  std::vector<std::array<int, 3>> lattice(channels);
  ChannelTable table(channels);
  const auto um = [](int steps) { return 1000.0 * static_cast<float>(1.7 + 0.02 * steps); };
  for (std::uint32_t index = 0; index < channels; ++index) {
    for (int& steps : lattice[index]) steps = static_cast<int>(random() % 7);
    table[index].position = {um(lattice[index][0]), um(lattice[index][1]), um(lattice[index][2])};
    table[index].group = index % 2;
  }
  const Neighbourhoods nearest = nearest_neighbours(table, 12), within = neighbours_within(table, 60);
  for (std::uint32_t index = 0; index < channels; ++index) {
    const auto squared_steps = [&](std::uint32_t other) {
      int sum = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const int steps = lattice[index][axis] - lattice[other][axis];
        sum += steps * steps;
      }
      return sum;
    };
    Channels group, inside;
    for (std::uint32_t other = index % 2; other < channels; other += 2) {
      group.push_back(other);
      if (squared_steps(other) <= 9) inside.push_back(other);
    }
    EXPECT_EQ(within[index], inside) << index;
    std::ranges::sort(group, {}, [&](std::uint32_t other) { return std::pair(squared_steps(other), other); });
    EXPECT_THAT(nearest[index], testing::UnorderedElementsAreArray(group.data(), 12)) << index;
    EXPECT_TRUE(std::ranges::is_sorted(nearest[index]));
  }
}

TEST(Neighbourhoods, OnlyUsableElectrodesTakePart) {
  ChannelTable table = line(5, 20);
  table[1].usable = false;
  table[3] = {.kind = ChannelKind::analog};
  table[4].group = 1;
  EXPECT_EQ(nearest_neighbours(table, 9), (Neighbourhoods{{0, 2}, {}, {0, 2}, {}, {4}}));
  EXPECT_EQ(neighbours_within(table, 40), (Neighbourhoods{{0, 2}, {}, {0, 2}, {}, {4}}));
  EXPECT_EQ(all_neighbours(table), (Neighbourhoods{{0, 2, 4}, {}, {0, 2, 4}, {}, {0, 2, 4}}));
}

TEST(Neighbourhoods, OneMissingPositionLeavesIndicesAndGroups) {
  ChannelTable table = line(4, 20);
  table[0].position->y_um = 1000;
  table[3].position.reset();
  EXPECT_EQ(nearest_neighbours(table, 2), (Neighbourhoods{{0, 1}, {0, 1}, {1, 2}, {2, 3}}));
  EXPECT_EQ(neighbours_within(table, 50), (Neighbourhoods{{0}, {1}, {2}, {3}}));
  for (int index = 0; index < 4; ++index) table[index].group = index % 2;
  EXPECT_EQ(neighbours_within(table, 1), (Neighbourhoods{{0, 2}, {1, 3}, {0, 2}, {1, 3}}));
  EXPECT_EQ(neighbours_within(table, 0), (Neighbourhoods{{0}, {1}, {2}, {3}}));
}

TEST(Neighbourhoods, AChannelIsItsOwnNeighbourAmongSitesInOnePlace) {
  EXPECT_EQ(nearest_neighbours(line(3, 0), 2), (Neighbourhoods{{0, 1}, {0, 1}, {0, 2}}));
  EXPECT_EQ(neighbours_within(line(2, 0), 0), (Neighbourhoods{{0}, {1}}));
}

TEST(Neighbourhoods, ServeTheLargestTable) {
  EXPECT_EQ(nearest_neighbours(line(65536, 20), 4)[40000], (Channels{39998, 39999, 40000, 40001}));
  EXPECT_EQ(neighbours_within(line(65536, 20), 20)[65535], (Channels{65534, 65535}));
  EXPECT_EQ(nearest_neighbours(line(65536, 0), 3)[65535], (Channels{0, 1, 65535}));
}

TEST(Neighbourhoods, NameWhatCannotWork) {
  EXPECT_THAT([] { nearest_neighbours(line(2, 20), 0); }, refuses_with("neighbours=0"));
  EXPECT_THAT([] { neighbours_within(line(2, 20), -1); }, refuses_with("radius=-1"));
  EXPECT_THAT([] { neighbours_within(line(2, 20), NAN); }, refuses_with("radius=nan"));
  EXPECT_THAT([] { neighbours_within(line(2, NAN), 50); }, refuses_with("channel 0", ErrorCode::format));
  EXPECT_THAT([] { all_neighbours(line(65536, 20)); }, refuses_with("the limit is 2048"));
  EXPECT_THAT([] { neighbours_within(line(65536, 0), 50); }, refuses_with("the limit is 2048"));
}

}  // namespace
}  // namespace dsp
