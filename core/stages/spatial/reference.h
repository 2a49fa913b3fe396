// Subtracts what electrodes have in common from each frame, like SpikeInterface's `common_reference`.
#pragma once

#include <optional>
#include <string>

#include "core/design/spatial/reference_sets.h"
#include "core/engine/op.h"
#include "core/primitives/flat_watch.h"
#include "core/primitives/row_median.h"
#include "kernels/spatial/reference.k"

namespace dsp {

class Reference final : public Op {
 public:
  enum class Statistic { median, mean };
  /// Which of two middle values a median takes. The values are the kernels'.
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

  /// Takes over the statistic.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;

 private:
  void use_one(const ReferenceSet& set);
  void use_many(std::vector<ReferenceSet> sets);

  FlatWatch watch_;
  std::uint32_t statistic_ = 0;
  /// For one set. Without this or the next, blocks pass as they are.
  std::optional<RowMedian> centres_;
  /// For several.
  std::optional<KernelHandle<kernels::ReferenceArgs>> by_sets_;
  Buffer<std::uint32_t> starts_, lists_;
  /// The members of the largest set.
  std::size_t largest_ = 0;
};

}  // namespace dsp
