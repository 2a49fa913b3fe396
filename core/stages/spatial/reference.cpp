// dspreference: subtracts a common median or mean from the electrodes of each frame. It matches
// SpikeInterface's `common_reference`.
//
// The scope divides the electrodes into sets. A set's members give the reference, which is subtracted from
// its targets. A member is left out while it has an outage.
#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <string>

#include "core/base/quantiles.h"
#include "core/design/spatial/montage.h"
#include "core/design/spatial/reference_sets.h"
#include "core/device/transfers.h"
#include "core/engine/stage.h"
#include "core/primitives/matrix_multiply.h"
#include "core/primitives/row_median.h"
#include "core/stages/base/offsets.h"
#include "core/stages/base/outages.h"
#include "kernels/spatial/reference.k"

namespace dsp {
namespace {

class Reference final : public Op {
 public:
  enum class Statistic { median, mean };
  /// The median of an even number of values. The enumerators equal the kernels' constants.
  enum class Even {
    mean = kernels::statistic_median,
    lower = kernels::statistic_lower,
    upper = kernels::statistic_upper
  };

  struct Settings : ReferenceChoice {
    Statistic statistic = Statistic::median;
    Even even = Even::mean;
  };

  Reference(const OpContext& context, const Settings& settings);

  /// Applies a new statistic.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;
  void reset() override;
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override;

 private:
  /// What gives the reference of a set at present.
  struct Present {
    std::vector<std::uint32_t> members;
    /// Whether it is halfway between their median and their mean.
    bool is_blended = false;
    /// It is added to the targets, so that they do not step where the members change.
    double constant = 0;
  };

  /// Whether one member can move the set's reference no further than to the next member.
  [[nodiscard]] bool is_robust(std::size_t set) const;
  [[nodiscard]] std::vector<std::int32_t> targets_of(std::size_t set) const;
  /// Before a high-pass, the next member may be far away, so even a robust reference steps at an edge.
  [[nodiscard]] Faults steps_at_edges(const std::vector<Fault>& faults) const;
  [[nodiscard]] Present present_for(const ReferenceSet& set, const OutageList& list) const;
  [[nodiscard]] double value_of(const Present& present, std::span<const float> frame) const;
  /// Returns the steps that this may make at that frame.
  Faults leave_out(const OutageList& list, std::int64_t frame);
  void use_present();
  void subtract(const Block& block, const Block& result);
  void use_one(const ReferenceSet& set);
  void use_many(std::vector<ReferenceSet> sets);

  std::vector<ReferenceSet> sets_;
  /// For each channel, the sets of which it is a member.
  std::vector<std::vector<std::int32_t>> sets_with_;
  std::vector<Present> present_;
  Outages outages_;
  OutageList left_out_;
  Offsets offsets_;
  bool has_had_outage_ = false, is_in_segment_ = false;
  /// Whether the user has named the members, which then count whatever their labels.
  bool has_chosen_members_;
  /// Does what `is_blended` and `constant` ask for. It exists if they may be needed.
  std::optional<MatrixMultiply> blend_;
  bool blends_ = false;
  Pool unblended_;
  std::uint32_t statistic_ = 0;
  /// Used if there is one set. If neither this nor `by_sets_` exists, blocks pass through unchanged.
  std::optional<RowMedian> row_median_;
  /// Used if there are several sets.
  std::optional<KernelHandle<kernels::ReferenceArgs>> by_sets_;
  Buffer<std::uint32_t> starts_, lists_;
  /// The number of members of the largest set, and of those that `row_median_` counts at present.
  std::size_t largest_ = 0, counted_ = 0;
};

/// Thresholds rely on the shape that the number of members gives the noise. A median of at least this many
/// has nearly the same shape with a member less.
constexpr std::size_t fewest_for_a_median = 7;

Reference::Reference(const OpContext& context, const Settings& settings)
    : Op(context),
      sets_(reference_sets(input().table, settings, context.logger)),
      sets_with_(users_of(input().channels(), sets_, &ReferenceSet::members)),
      outages_(input().rate),
      offsets_(context),
      has_chosen_members_(!settings.reference_channels.empty()),
      unblended_(device()) {
  update(settings);
  for (const ReferenceSet& set : sets_) {
    present_.push_back({set.members});
    largest_ = std::max(largest_, set.members.size());
    if (settings.statistic != Statistic::median) continue;
    const auto size = static_cast<std::int32_t>(set.members.size());
    for (const std::uint32_t target : set.targets) {
      Channel& channel = declared_output().table[target];
      const bool is_member = std::ranges::binary_search(set.members, target);
      // An earlier median of fewer channels shapes the noise more.
      if ((!is_member && settings.scope != Settings::Scope::local) ||
          (channel.median_size > 0 && channel.median_size < size))
        continue;
      channel.median_size = is_member ? size : -size;
      channel.is_whitened = false;
    }
  }
  if (sets_.empty()) return;
  if (kernels::reference_plan(sets_.size(), input().channels(), device().limits()) ==
      kernels::ReferencePlan::by_rows) {
    row_median_.emplace(stream(), input().channels());
  } else {
    by_sets_.emplace(device(), kernels::reference, variant_for(kernels::reference, largest_));
  }
  if (context.is_live) blend_.emplace(stream());
  use_present();
}

std::vector<std::int32_t> Reference::outputs_showing(const Fault& fault) {
  std::vector<std::int32_t> outputs;
  for (const std::int32_t index : sets_with_[fault.channel]) {
    if (is_robust(index)) continue;
    const std::vector<std::int32_t> targets = targets_of(index);
    outputs.insert(outputs.end(), targets.begin(), targets.end());
  }
  return outputs;
}

bool Reference::is_robust(std::size_t set) const {
  // Up to half of the members may be left out.
  return statistic_ != kernels::statistic_mean && sets_[set].members.size() >= 2 * fewest_for_a_median;
}

std::vector<std::int32_t> Reference::targets_of(std::size_t set) const {
  if (sets_.size() == 1) return {Fault::all_channels};
  return {sets_[set].targets.begin(), sets_[set].targets.end()};
}

Faults Reference::steps_at_edges(const std::vector<Fault>& faults) const {
  std::set<Fault> steps;
  for (const Fault& fault : faults) {
    if (!fault.is_edge() || fault.channel == Fault::all_channels ||
        outages_.is_unusable(fault.channel, input().rate.frames(fault.first_s)))
      continue;
    for (const std::int32_t index : sets_with_[fault.channel]) {
      if (!is_robust(index)) continue;
      for (const std::int32_t target : targets_of(index))
        steps.insert({Fault::Kind::step, target, fault.first_s, fault.first_s, fault.is_certain});
    }
  }
  return {input().channels(), {steps.begin(), steps.end()}};
}

Reference::Present Reference::present_for(const ReferenceSet& set, const OutageList& list) const {
  const auto swings = [&](std::uint32_t member) { return is_out(list, member, Fault::Kind::swing); };
  std::vector<std::uint32_t> rest = set.members;
  std::erase_if(rest, [&](std::uint32_t member) {
    return has_chosen_members_ ? swings(member) : is_out(list, member);
  });
  // What most members share is the very thing to subtract.
  if (rest.size() == set.members.size() || std::ssize(rest) <= std::ranges::count_if(set.members, swings))
    return {set.members};
  if (statistic_ == kernels::statistic_mean || rest.size() >= fewest_for_a_median) return {rest};
  // The median of the rest would have longer tails than the noise that was learned. For a tetrode, the
  // average of their median and their mean is the median of four with that mean as the fourth.
  if (rest.size() < 3 || !std::ranges::includes(set.targets, set.members)) return {set.members};
  return {rest, true};
}

double Reference::value_of(const Present& present, std::span<const float> frame) const {
  std::vector<double> values;
  for (const std::uint32_t member : present.members) values.push_back(frame[member]);
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  if (statistic_ == kernels::statistic_mean) return mean;
  double median = median_of(values);
  if (statistic_ != kernels::statistic_median)
    median = statistic_ == kernels::statistic_lower ? lower_median(values) : upper_median(values);
  return present.is_blended ? (median + mean) / 2 : median;
}

Faults Reference::leave_out(const OutageList& list, std::int64_t frame) {
  left_out_ = list;
  Faults steps{input().channels()};
  const double time_s = input().rate.seconds(frame);
  for (std::size_t index = 0; index < sets_.size(); ++index) {
    Present next = present_for(sets_[index], list);
    const Present& last = present_[index];
    if (next.members == last.members && next.is_blended == last.is_blended) continue;
    const std::optional<double> step = offsets_.step(
        [&](std::span<const float> samples) { return value_of(next, samples) - value_of(last, samples); });
    next.constant = last.constant + (outages_.has_labels() ? step.value_or(0) : 0);
    // One member more or less hardly moves the median of many, unless they have offsets.
    const bool is_smooth =
        step == 0.0 && statistic_ != kernels::statistic_mean && !next.is_blended && !last.is_blended;
    present_[index] = std::move(next);
    if (is_smooth) continue;
    for (const std::uint32_t target : sets_[index].targets)
      steps.list.push_back({Fault::Kind::step, static_cast<std::int32_t>(target), time_s, time_s});
  }
  use_present();
  return steps;
}

void Reference::use_present() {
  std::vector<ReferenceSet> sets = sets_;
  SparseMatrix blend;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    const auto& [members, is_blended, constant] = present_[index];
    sets[index].members = members;
    if (!is_blended && constant == 0) continue;
    if (blend.empty()) blend = unchanged_montage(input().table).matrix;
    for (const std::uint32_t target : sets[index].targets) {
      blend[target].constant = constant;
      if (!is_blended) continue;
      for (const std::uint32_t member : members)
        blend[target].add(member, -0.5 / static_cast<double>(members.size()));
    }
  }
  blends_ = !blend.empty();
  if (blends_ && !blend_) blend_.emplace(stream());
  if (blends_) blend_->set(blend, blend.size());
  if (row_median_) return use_one(sets.front());
  use_many(std::move(sets));
}

void Reference::update(const Settings& settings) {
  statistic_ = settings.statistic == Statistic::mean ? kernels::statistic_mean : word(settings.even);
  if (!left_out_.empty()) leave_out(left_out_, 0);
}

void Reference::reset() {
  outages_.reset();
  offsets_.reset();
  is_in_segment_ = false;
  if (!has_had_outage_) return;
  for (Present& present : present_) present.constant = 0;
  use_present();
}

void Reference::use_one(const ReferenceSet& set) {
  std::vector<std::uint32_t> roles(input().channels());
  for (const std::uint32_t channel : set.members) roles[channel] |= kernels::role_counts;
  for (const std::uint32_t channel : set.targets) roles[channel] |= kernels::role_changes;
  row_median_->set_roles(roles);
  counted_ = set.members.size();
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
}

void Reference::process(const Block& block, Output& output) {
  const std::vector<Fault> faults = *context().faults;
  outages_.take(*context().faults);
  if (const Faults steps = steps_at_edges(faults); !steps.list.empty()) output.note(steps);
  outages_.forget_before(block.first_frame - input().rate.frames(Fault::longest_ringing_s));
  if (sets_.empty()) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  outages_.for_each_part(block, [&](const Block& part, const OutageList& list) {
    if (list != left_out_) {
      has_had_outage_ = true;
      if (const Faults steps = leave_out(list, part.first_frame); is_in_segment_ && !steps.list.empty())
        output.note(steps);
    }
    is_in_segment_ = true;
    if (has_had_outage_ || outages_.has_labels()) offsets_.push(part);
    const Block target = result.part(part.first_frame - block.first_frame, part.frames());
    if (!blends_) return subtract(part, target);
    const Block unblended{unblended_.take<float>(part.samples.size()), part.channels};
    subtract(part, unblended);
    blend_->run(unblended, target);
  });
  output.put(std::move(result));
}

void Reference::subtract(const Block& block, const Block& result) {
  if (row_median_) {
    row_median_->subtract(block.samples, word(counted_), statistic_, result.samples);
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
}

OptionTable<Reference::Settings> reference_options() {
  using Settings = Reference::Settings;
  const Choices statistics{"Statistic",
                           {{Reference::Statistic::median, "median", "Common median reference (CMR)"},
                            {Reference::Statistic::mean, "mean", "Common average reference (CAR)"}}};
  const Choices scopes{
      "Scope",
      {{Settings::Scope::global, "global", "All usable electrodes"},
       {Settings::Scope::group, "group", "The usable electrodes of the same shank or tetrode"},
       {Settings::Scope::adc, "adc", "The usable electrodes that were sampled at the same moment"},
       {Settings::Scope::local, "local",
        "The usable electrodes of the same group that are between inner and outer micrometres away"}}};
  const Choices evens{"Even",
                      {{Reference::Even::mean, "mean", "The mean of the two middle values, as in NumPy"},
                       {Reference::Even::lower, "lower", "The lower middle value, as in PyTorch"},
                       {Reference::Even::upper, "upper", "The upper middle value"}}};
  return {
      choice("statistic", &Settings::statistic, statistics,
             "Whether the reference is the median or the mean of the electrodes")
          .changeable(When::playing),
      choice("scope", &Settings::scope, scopes,
             "Which electrodes the reference for each electrode is computed from"),
      number("inner", &Settings::inner_um, {0, 1e9},
             "Inner radius for scope=local, in micrometres. Electrodes at this distance or closer are left "
             "out of the reference")
          .only_with("scope=local", [](const auto& set) { return set.scope == Settings::Scope::local; }),
      number("outer", &Settings::outer_um, {0, 1e9},
             "Outer radius for scope=local, in micrometres. Electrodes that are further away are left "
             "out of the reference")
          .only_with("scope=local", [](const auto& set) { return set.scope == Settings::Scope::local; }),
      text("reference-channels", &Settings::reference_channels,
           "Electrodes to compute the reference from, such as M1,M2, even if they are marked unusable. If it "
           "is not set, all usable electrodes in the scope are used"),
      choice("even", &Settings::even, evens, "How the median of an even number of electrodes is defined"),
  };
}

Stage<Reference> describe_reference() {
  return {{.name = "dspreference",
           .title = "Common reference",
           .summary = "Re-references the electrodes by subtracting their common median or mean in each frame",
           .usage = "statistic=median",
           .ports = {.reads_faults = true},
           .examples = {{"", "global"}, {"scope=local inner=0 outer=60", "local"}}},
          reference_options()};
}

const Registration<describe_reference> reference_registration;

}  // namespace
}  // namespace dsp
