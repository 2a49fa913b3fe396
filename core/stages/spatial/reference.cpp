#include "core/stages/spatial/reference.h"

#include <algorithm>

#include "core/device/transfers.h"

namespace dsp {

Reference::Reference(const OpContext& context, const Settings& settings) : Op(context), watch_(context) {
  update(settings);
  std::vector<ReferenceSet> sets = reference_sets(input().table, settings, context.logger);
  for (const ReferenceSet& set : sets) largest_ = std::max(largest_, set.members.size());
  if (kernels::reference_plan(sets.size(), input().channels(), device().limits()) ==
      kernels::ReferencePlan::row_median) {
    use_one(sets.front());
  } else if (!sets.empty()) {
    use_many(std::move(sets));
  }
}

void Reference::update(const Settings& settings) {
  statistic_ = settings.statistic == Statistic::mean ? kernels::statistic_mean : word(settings.even);
}

void Reference::use_one(const ReferenceSet& set) {
  std::vector<std::uint32_t> roles(input().channels());
  for (const std::uint32_t channel : set.members) roles[channel] |= kernels::role_counts;
  for (const std::uint32_t channel : set.targets) roles[channel] |= kernels::role_changes;
  centres_.emplace(stream(), input().channels()).set_roles(roles);
}

void Reference::use_many(std::vector<ReferenceSet> sets) {
  std::vector<bool> is_target(input().channels());
  for (const ReferenceSet& set : sets) {
    for (const std::uint32_t channel : set.targets) is_target[channel] = true;
  }
  for (std::uint32_t channel = 0; channel < is_target.size(); ++channel) {
    if (!is_target[channel]) sets.push_back({{}, {channel}});
  }
  std::vector<std::uint32_t> starts{0}, lists;
  for (const ReferenceSet& set : sets) {
    for (const auto* list : {&set.members, &set.targets}) {
      lists.insert(lists.end(), list->begin(), list->end());
      starts.push_back(word(lists.size()));
    }
  }
  starts_ = upload(stream(), starts);
  lists_ = upload(stream(), lists);
  by_sets_.emplace(device(), kernels::reference, variant_for(kernels::reference, largest_));
}

void Reference::process(const Block& block, Output& output) {
  if (largest_ == 0) return output.put(block);
  watch_.look_at(block, output);
  Block result = new_block(block.first_frame, block.frames());
  if (centres_) {
    centres_->subtract(block.samples, word(largest_), statistic_, result.samples);
  } else {
    const std::size_t sets = starts_.size() / 2;
    const auto worker =
        variant_for(kernels::reference, largest_) == 0 ? Grid::Worker::subgroup : Grid::Worker::thread;
    Launch launch(stream());
    launch.run(*by_sets_,
               {.x = launch.in(block.samples),
                .y = launch.out(result.samples),
                .starts = launch.in(starts_),
                .lists = launch.in(lists_),
                .frames = word(block.frames()),
                .channels = word(block.channels),
                .sets = word(sets),
                .statistic = statistic_},
               {block.frames(), sets, worker, 16 * largest_});
  }
  output.put(std::move(result));
}

}  // namespace dsp
