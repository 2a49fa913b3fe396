// What a spike sorter has learned about its units. It accompanies the sorter's events.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/array.h"
#include "core/signal/motion.h"

namespace dsp {

/// The fields that sorted spikes have beyond those of `Event`. The event's frame is that of the unit's peak,
/// its channel is the unit's peak channel, and its amplitude is the filtered signal there, without the other
/// spikes and as it would be at the unit's usual drift. `scale` is the spike's size as a multiple of its
/// template. `x` and `y` are its position in µm, drift included. `features` are its first principal
/// components on the unit's `feature_channels`.
inline constexpr std::string_view sorted_spike_fields = "unit:<i4,scale:<f4,x:<f4,y:<f4,features:<f4[3x10]";
inline constexpr std::size_t spike_components = 3, spike_feature_channels = 10;

/// Channels are indices into the table of the sorter's input. Values are in that signal's unit.
struct SortedUnits {
  struct Unit {
    /// The channels on which the template is not 0.
    std::vector<std::uint32_t> channels;
    /// The filtered mean waveform at the unit's usual drift, not whitened. Shape [frames][channels].
    std::vector<float> waveform;
    std::uint32_t peak_channel = 0;
    /// Strongest first. On a shank with fewer than `spike_feature_channels`, the other features are 0.
    std::vector<std::uint32_t> feature_channels;
  };
  struct Shank {
    /// The electrodes that were sorted together, by depth.
    std::vector<std::uint32_t> channels;
    Motion motion;
  };

  /// Indexed by the field `unit`. A saved model may have units that never fire, and after curation some
  /// numbers are unused; those have no channels.
  std::vector<Unit> units;
  /// The length of each waveform, and the frame in it that lines up with an event.
  std::size_t frames = 0, peak_frame = 0;
  std::vector<Shank> shanks;
  /// For each channel, the filtered signal's noise (MAD / 0.6745), or 0 if it was not sorted.
  std::vector<double> noise;
  /// The stages that the sorter applied first, in gst-launch's syntax.
  std::string preprocessing;
  /// All that `dspsort model=FOLDER` needs. Each array is stored as FOLDER/model/NAME.npy.
  std::map<std::string, Array> model;
};

}  // namespace dsp
