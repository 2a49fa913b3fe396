// scipy.signal.find_peaks on each channel, with `wlen` as the window.
//
// SciPy keeps peaks apart from the highest down, so a chain of ever higher ones could make the first depend
// on any later time. Here the rule is run at fixed frames, and what it says of a peak half a window back is
// final.
#pragma once

#include <deque>
#include <optional>

#include "core/device/launch.h"
#include "core/stages/base/detector_op.h"
#include "kernels/detect/peaks.k"

namespace dsp {

class Peaks final : public DetectorOp {
 public:
  struct Settings {
    /// Each is a least value.
    std::optional<double> height, prominence, width_s;
    double distance_s = 0;
    double window_s = 2;
  };

  Peaks(const OpContext& context, const Settings& settings);

  /// Takes over the height.
  void update(const Settings& settings);
  [[nodiscard]] std::string more_fields() const override {
    return arguments_.halo != 0 ? "prominence:<f4,width:<f4" : "";
  }

 private:
  struct Peak {
    Event event;
    float prominence, width_frames;
  };
  struct Track {
    std::deque<Peak> undecided;
    std::optional<std::int64_t> last_kept;
  };

  void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                       const Buffer<std::uint32_t>& list) override;
  std::int64_t select_events(const Events& candidates, bool ends_segment) override;
  void forget_segment() override;
  /// Runs the rule on the peaks before `known`, and makes it final for those before `settled`.
  void thin_out(Track& track, std::int64_t known, std::int64_t settled);
  void keep(const Peak& peak);

  std::int64_t distance_, horizon_, step_;
  float min_prominence_, min_width_;
  KernelHandle<kernels::PeaksArgs> kernel_;
  kernels::PeaksArgs arguments_{};
  Buffer<float> heights_;
  std::vector<Track> tracks_;
  /// The next frame at which the rule is run.
  std::optional<std::int64_t> next_turn_;
};

}  // namespace dsp
