// Delays each channel by a time of its own: the one at which its ADC sampled it, which aligns the channels
// like SpikeInterface's `phase_shift`, and any that the user adds.
//
// Whole frames are a copy. The fraction that remains takes a windowed sinc in place of an FFT, so that it
// streams.
#pragma once

#include <optional>
#include <string>

#include "core/primitives/convolver.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {

class PhaseShift final : public SlidingOp {
 public:
  struct Settings {
    /// Even.
    int taps = 24;
    /// In seconds: one for each channel or one for all, from a list or a file. They may be negative.
    std::string delays;
    std::string delays_file;
    bool operator==(const Settings&) const = default;
  };

  PhaseShift(const OpContext& context, const Settings& settings);

  /// The next frame out has the new delays. If they reach further than the history does, it starts again.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;

 private:
  void slide(const Block& window, const Block& result) override;
  /// In frames.
  [[nodiscard]] std::vector<double> delays_of(const Settings& settings) const;
  [[nodiscard]] Halo halo_for(const std::vector<double>& delays) const;
  void make_room(const std::vector<double>& delays);
  void use(const std::vector<double>& delays);

  Settings settings_;
  Convolver convolver_;
  ColumnCopier shifter_;
  Pool shifted_;
  /// The frames of a window that come before those of the convolution, if that is the same for all channels.
  std::optional<std::size_t> common_skip_;
  /// From an update, until the history has been drained for them.
  std::optional<std::vector<double>> waiting_;
};

}  // namespace dsp
