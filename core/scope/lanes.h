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
enum class View { traces, heat_map, spectrogram };

struct Extent {
  float minimum, maximum;
};

struct Column {
  /// The first of the frames that the column covers.
  std::int64_t first_frame;
  /// In a spectrogram, the minimum and the maximum both come from the power spectral density, in decibels.
  std::vector<Extent> lanes;
};

class Lanes {
 public:
  struct Settings {
    View view = View::traces;
    /// For a spectrogram. With 0, the segment's length follows from the window, and the maximum frequency is
    /// half the rate.
    double segment_s = 0, max_frequency_hz = 0;
  };

  Lanes(const OpContext& context, const Settings& settings, std::int64_t column_frames,
        std::size_t max_lanes);

  [[nodiscard]] std::size_t size() const { return labels_.size(); }
  /// Each lane's channel name or depth. In a spectrogram the labels are empty.
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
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
  void arrange_channels(View view, std::size_t max_lanes);
  void arrange_bins(std::size_t channels, std::size_t max_lanes);

  Stream& stream_;
  std::int64_t column_frames_;
  /// The frames from the start of an FFT segment to the column at its centre.
  std::int64_t shift_frames_ = 0;
  /// The ops that compute each column's minimum and maximum, or its spectra.
  std::vector<std::unique_ptr<Op>> ops_;
  /// The lane of each output channel of the ops.
  std::vector<std::size_t> lane_of_output_;
  std::map<std::string, std::size_t> lane_of_name_;
  std::vector<std::string> labels_;
  std::string title_, unit_;
  Extent band_hz_{};
  /// Each channel's recent mean, which is subtracted first where channels share a lane.
  std::vector<float> levels_;
  float columns_seen_ = 0;
  /// The number of channels whose spectra are averaged.
  float spectra_ = 0;
};

}  // namespace dsp
