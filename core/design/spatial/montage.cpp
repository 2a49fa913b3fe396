#include "core/design/spatial/montage.h"

#include <algorithm>
#include <iterator>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/design/spatial/neighbourhoods.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

void add_difference(Montage& montage, const ChannelTable& input, std::size_t plus, std::size_t minus) {
  SparseRow& row = montage.matrix.emplace_back();
  row.add(plus, 1);
  row.add(minus, -1);
  const Channel &first = input[plus], &second = input[minus];
  Channel& made = montage.table.emplace_back(blended_channel(first.name + "-" + second.name, first));
  made.usable = first.usable && second.usable;
  if (first.group == second.group) made.group = first.group;
  if (const auto &p = first.position, &q = second.position; p && q)
    made.position = {(p->x_um + q->x_um) / 2, (p->y_um + q->y_um) / 2, (p->z_um + q->z_um) / 2};
}

/// Names may have dashes of their own, so each dash is tried.
std::pair<std::size_t, std::size_t> parse_pair(std::string_view item, const ChannelTable& table) {
  for (std::size_t dash = item.find('-'); dash != std::string_view::npos; dash = item.find('-', dash + 1)) {
    const auto plus = find_channel("pairs", item, trimmed(item.substr(0, dash)), table),
               minus = find_channel("pairs", item, trimmed(item.substr(dash + 1)), table);
    if (plus && minus && plus != minus && table[*plus].is_electrode() && table[*minus].is_electrode())
      return {*plus, *minus};
  }
  fail(ErrorCode::settings, "pairs has {}, which is not two electrodes by name or index, such as {}-{}", item,
       table.front().name, table.back().name);
}

Neighbourhoods grid_neighbours(const ChannelTable& table, std::size_t columns) {
  Neighbourhoods all(table.size());
  for (const auto& [group, members] : electrodes_by_group(table)) {
    if (members.size() % columns != 0)
      fail(ErrorCode::settings, "grid-columns={} does not divide a group of {} electrodes into whole rows",
           columns, members.size());
    const auto link = [&](std::size_t first, std::size_t second) {
      all[first].push_back(second);
      all[second].push_back(first);
    };
    for (std::size_t place = 0; place < members.size(); ++place) {
      if (place % columns > 0) link(members[place - 1], members[place]);
      if (place >= columns) link(members[place - columns], members[place]);
    }
  }
  return all;
}

}  // namespace

Montage unchanged_montage(const ChannelTable& input) {
  return {selection_matrix(channels_where(input, [](const Channel&) { return true; })), input};
}

std::map<std::optional<std::int32_t>, std::vector<std::size_t>> electrodes_by_group(
    const ChannelTable& table) {
  std::map<std::optional<std::int32_t>, std::vector<std::size_t>> groups;
  for (const std::size_t index : channels_where(table, &Channel::is_electrode))
    groups[table[index].group].push_back(index);
  return groups;
}

Channel blended_channel(std::string name, const Channel& sample) {
  return {.name = std::move(name), .unit = sample.unit, .resolution = sample.resolution};
}

void Montage::carry_others(const ChannelTable& input) {
  for (std::size_t index = 0; index < input.size(); ++index) {
    if (input[index].is_electrode()) continue;
    matrix.emplace_back().add(index, 1);
    table.push_back(input[index]);
  }
}

Montage matrix_montage(const ChannelTable& input, std::span<const double> weights) {
  const std::vector<std::size_t> electrodes = channels_where(input, &Channel::is_electrode);
  const std::size_t outputs = weights.size() / electrodes.size();
  const bool is_in_place = outputs == electrodes.size();
  Montage montage = is_in_place ? unchanged_montage(input) : Montage{};
  for (std::size_t output = 0; output < outputs; ++output) {
    SparseRow& row = is_in_place ? montage.matrix[electrodes[output]] = {} : montage.matrix.emplace_back();
    for (std::size_t column = 0; column < electrodes.size(); ++column)
      row.add(electrodes[column], weights[output * electrodes.size() + column]);
    if (!is_in_place)
      montage.table.push_back(blended_channel(fmt::format("mix{}", output + 1), input[electrodes[0]]));
  }
  if (!is_in_place) montage.carry_others(input);
  return montage;
}

Montage bipolar_montage(const ChannelTable& input, std::string_view pairs) {
  Montage montage;
  if (pairs.empty()) {
    for (auto [group, members] : electrodes_by_group(input)) {
      std::erase_if(members, [&](std::size_t index) { return !input[index].usable; });
      for (std::size_t place = 1; place < members.size(); ++place)
        add_difference(montage, input, members[place - 1], members[place]);
    }
  }
  while (!pairs.empty()) {
    const auto [plus, minus] = parse_pair(take_until(pairs, ","), input);
    add_difference(montage, input, plus, minus);
  }
  if (montage.matrix.empty())
    fail(ErrorCode::settings, "montage=bipolar needs two usable electrodes in one group, or pairs");
  montage.carry_others(input);
  return montage;
}

Montage laplacian_montage(const ChannelTable& input, std::size_t neighbours, std::size_t grid_columns) {
  Montage montage = unchanged_montage(input);
  Neighbourhoods around = grid_columns > 0 ? grid_neighbours(input, grid_columns)
                                           : nearest_with_ties(with_unusable_sites(input), neighbours + 1);
  Neighbourhoods usable(input.size()), nearest_usable;
  for (std::size_t channel = 0; channel < input.size(); ++channel) {
    std::erase(around[channel], channel);
    std::ranges::copy_if(around[channel], std::back_inserter(usable[channel]),
                         [&](std::uint32_t other) { return input[other].usable; });
  }
  for (std::size_t channel = 0; channel < input.size(); ++channel) {
    const auto subtract_mean = [&](const std::vector<std::uint32_t>& others, double weight) {
      for (const std::uint32_t other : others)
        montage.matrix[channel].add(other, -weight / static_cast<double>(others.size()));
    };
    if (!input[channel].is_active()) {
      subtract_mean(usable[channel], 1);
    } else if (usable[channel].empty()) {
      if (nearest_usable.empty()) nearest_usable = nearest_with_ties(input, neighbours + 1);
      std::erase(nearest_usable[channel], channel);
      subtract_mean(nearest_usable[channel], 1);
    } else {
      // Leaving an unusable neighbour out would make the others lopsided, so its own neighbours stand in.
      std::erase_if(around[channel],
                    [&](std::uint32_t other) { return !input[other].usable && usable[other].empty(); });
      for (const std::uint32_t other : around[channel])
        subtract_mean(input[other].usable ? std::vector{other} : usable[other],
                      1 / static_cast<double>(around[channel].size()));
    }
  }
  return montage;
}

}  // namespace dsp
