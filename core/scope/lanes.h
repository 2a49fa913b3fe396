// Reduces a signal to what a picture can show: columns in time, of lanes from top to bottom.
//
// The reduction in time runs on the device. Where channels outnumber the rows of pixels, neighbours share a
// lane. Both keep the extremes, so no spike is lost.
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
  /// It stands for the frames from here on.
  std::int64_t first_frame;
  /// In a spectrogram both ends are the density in decibels.
  std::vector<Extent> lanes;
};

class Lanes {
 public:
  struct Settings {
    View view = View::traces;
    /// Of a spectrogram; 0 for what suits the window, and for half the rate.
    double segment_s = 0, max_frequency_hz = 0;
  };

  Lanes(const OpContext& context, const Settings& settings, std::int64_t column_frames,
        std::size_t max_lanes);

  [[nodiscard]] std::size_t size() const { return labels_.size(); }
  /// A channel's name or depth. Those of a spectrogram are empty.
  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
  [[nodiscard]] const std::string& title() const { return title_; }
  /// Empty if the channels differ in it.
  [[nodiscard]] const std::string& unit() const { return unit_; }
  /// The frequencies at the bottom and the top of a spectrogram.
  [[nodiscard]] Extent band_hz() const { return band_hz_; }
  [[nodiscard]] std::optional<std::size_t> lane_of(const std::string& channel) const;
  /// By how many frames a column comes after its own.
  [[nodiscard]] std::size_t latency_frames() const { return ops_.front()->latency_frames(); }

  /// Appends the columns that are complete now.
  void process(const Block& block, std::deque<Column>& columns);
  void reset();

 private:
  void arrange_channels(View view, std::size_t max_lanes);
  void arrange_bins(std::size_t channels, std::size_t max_lanes);

  Stream& stream_;
  std::int64_t column_frames_;
  /// From the start of a spectrum's segment to the column in its middle.
  std::int64_t shift_frames_ = 0;
  /// The least and the most of each column, or its spectra.
  std::vector<std::unique_ptr<Op>> ops_;
  /// For each output of the ops.
  std::vector<std::size_t> lane_of_output_;
  std::map<std::string, std::size_t> lane_of_name_;
  std::vector<std::string> labels_;
  std::string title_, unit_;
  Extent band_hz_{};
  /// Where channels share a lane, each loses its own recent mean first.
  std::vector<float> levels_;
  float columns_seen_ = 0;
  /// How many spectra are summed.
  float spectra_ = 0;
};

}  // namespace dsp
