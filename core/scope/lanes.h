// Reduces a signal to the resolution of a picture: columns in time, each divided into horizontal lanes. A
// lane shows a channel, or in a spectrogram a frequency.
//
// The reduction in time runs on the device. Where channels outnumber the rows of pixels, neighbouring
// channels share a lane. Both reductions keep the minimum and the maximum, so no spike is lost.
#pragma once

#include <deque>
#include <map>

#include "core/engine/op.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class View { traces, heat_map, spectrogram, automatic };

/// How the values of channels are drawn.
enum class Quantity {
  waveform,  ///< Around each channel's mean.
  amount,    ///< From zero up, as counts and rates are.
  power,     ///< Likewise, but with logarithmic colours.
};

struct Lane {
  /// A channel's name or depth. Empty in a spectrogram, and in a lane that only parts two shanks.
  std::string label;
  /// Only if the label gives it.
  std::optional<double> depth_um;
};

/// The consecutive lanes of one shank, tetrode or spectrum.
struct LaneGroup {
  std::size_t first, end;
};

struct Extent {
  float minimum, maximum;
};

struct Column {
  /// The first of the frames that the column covers.
  std::int64_t first_frame;
  /// In a spectrogram, the minimum and the maximum both come from the power spectral density, in decibels.
  std::vector<Extent> lanes;
  /// It is `waveform` from the first negative value on, whatever the unit.
  Quantity quantity;
};

class Lanes {
 public:
  struct Settings {
    View view = View::automatic;
    /// For a spectrogram. With 0, the segment's length follows from the window, and the maximum frequency is
    /// half the rate.
    double segment_s = 0, max_frequency_hz = 0;
  };

  Lanes(const OpContext& context, const Settings& settings, std::int64_t column_frames,
        std::size_t max_lanes);

  /// Never `automatic`.
  [[nodiscard]] View view() const { return view_; }
  [[nodiscard]] std::size_t size() const { return lanes_.size(); }
  /// From the top down.
  [[nodiscard]] const Lane& operator[](std::size_t index) const { return lanes_[index]; }
  /// There is one for all lanes if the channels have no groups, or too many to divide.
  [[nodiscard]] const std::vector<LaneGroup>& groups() const { return groups_; }
  /// Whether each group is a spectrum. Its lowest lane then has the electrode's name, and the others their
  /// bin's.
  [[nodiscard]] bool shows_bins() const { return shows_bins_; }
  [[nodiscard]] const std::string& title() const { return title_; }
  /// Empty if the channels have different units.
  [[nodiscard]] const std::string& unit() const { return unit_; }
  /// The frequencies at the bottom and the top of a spectrogram.
  [[nodiscard]] Extent band_hz() const { return band_hz_; }
  [[nodiscard]] std::optional<std::size_t> lane_of(const std::string& channel) const;
  /// How many frames after its own a column is complete.
  [[nodiscard]] std::size_t latency_frames() const { return ops_.front()->latency_frames(); }

  /// Appends the columns that are complete now.
  void process(const Block& block, std::deque<Column>& columns);
  void reset();

 private:
  void arrange_channels(std::size_t max_lanes);
  /// `order` has the channels from the top down, and `ends` the rank in it at which each group ends.
  void assign_lanes(const std::vector<std::size_t>& order, const std::vector<std::size_t>& ends,
                    std::size_t max_lanes);
  void arrange_bins(std::size_t channels, std::size_t max_lanes);

  Stream& stream_;
  View view_;
  Quantity quantity_ = Quantity::waveform;
  std::int64_t column_frames_;
  /// The frames from the start of an FFT segment to the column at its centre.
  std::int64_t shift_frames_ = 0;
  /// The ops that compute each column's minimum and maximum, or its spectra.
  std::vector<std::unique_ptr<Op>> ops_;
  /// The lane of each output channel of the ops.
  std::vector<std::size_t> lane_of_output_;
  std::map<std::string, std::size_t> lane_of_name_;
  std::vector<Lane> lanes_;
  std::vector<LaneGroup> groups_;
  bool shows_bins_ = false;
  std::string title_, unit_;
  Extent band_hz_{};
  /// Each channel's recent mean, which is subtracted first where waveforms share a lane.
  std::vector<float> levels_;
  float columns_seen_ = 0;
  /// The number of channels whose spectra are averaged.
  float spectra_ = 0;
};

}  // namespace dsp
