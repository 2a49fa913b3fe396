// Extracts each event's waveform: the signal around the event's frame, on the channels near its own.
#pragma once

#include <functional>
#include <string>

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "kernels/detect/cut_waveforms.k"

namespace dsp {

struct WaveformSettings {
  /// The time before and after the event; the event's own frame is the first of those after. With both at 0
  /// there are no waveforms.
  double before_s = 0, after_s = 0;
  double waveform_radius_um = 75;
  bool align = false;
};

class WaveformCutter {
 public:
  WaveformCutter(const OpContext& context, const WaveformSettings& settings);

  /// The frames to either side of an event that a window must have.
  [[nodiscard]] std::size_t halo_before() const { return arguments_.before + margin(); }
  [[nodiscard]] std::size_t halo_after() const { return arguments_.frames - arguments_.before + margin(); }
  [[nodiscard]] std::string fields() const;
  /// Appends to `more` the extra fields of each event, in the layout that `fields` describes.
  void cut(const Block& window, std::span<const Event> events, std::vector<std::byte>& more);
  /// Sets the waveforms to 0 on each site for which `is_out(channel, frame)` holds.
  void erase_sites(Events& events, const std::function<bool(std::int32_t, std::int64_t)>& is_out) const;

 private:
  [[nodiscard]] std::size_t margin() const { return arguments_.aligns != 0 ? kernels::align_halo : 0; }

  Stream& stream_;
  KernelHandle<kernels::CutWaveformsArgs> kernel_;
  kernels::CutWaveformsArgs arguments_{};
  std::vector<std::uint32_t> sites_;
  Buffer<std::uint32_t> neighbours_;
  Pool indices_, waveforms_;
};

}  // namespace dsp
