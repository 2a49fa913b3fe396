// Subtracts what the electrodes have in common from each frame, like SpikeInterface's `common_reference`.
#pragma once

#include "core/ops/op.h"
#include "core/ops/row_centres.h"

namespace dsp {

class Reference final : public Op {
 public:
  enum class Statistic { median, mean };
  enum class Scope { global };

  struct Settings {
    Statistic statistic = Statistic::median;
    Scope scope = Scope::global;
  };

  /// Usable electrodes enter the estimate, and it is subtracted from all electrodes.
  Reference(const Setup& setup, const Settings& settings);

  void update(const Settings& settings) { settings_ = settings; }
  void process(const Block& block, Output& output) override;

 private:
  Settings settings_;
  RowCentres centres_;
  Buffer<std::uint32_t> roles_;
  std::uint32_t counted_ = 0;
};

}  // namespace dsp
