// Cuts a signal into blocks of one size. The last of a run may be shorter.
#pragma once

#include "core/engine/op.h"

namespace dsp {

class Reblock final : public Op {
 public:
  struct Settings {
    int block_frames = 1024;
  };

  Reblock(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override { return size_ - 1; }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  std::size_t size_;
  /// The block that is being put together, and the frames that it has.
  Block open_;
  std::size_t filled_ = 0;
};

}  // namespace dsp
