// Turns a signal into a series of pictures, each of the `window` that ends a `hop` after the last.
#pragma once

#include "core/scope/painter.h"

namespace dsp {

class Scope {
 public:
  struct Settings : Lanes::Settings {
    int width = 1152, height = 648;
    double window_s = 1;
    /// 0 for the window, or for at most 0.04 s when live.
    double hop_s = 0;
    /// As in `Scene`. Unless set, what suits the first whole window.
    std::optional<double> scale;
  };

  /// An event, which may be of another rate and table.
  struct Sighting {
    double time_s;
    std::string channel;
  };

  struct Picture {
    /// They are valid until the next call.
    std::span<const Colour> pixels;
    /// The hop with which it ends.
    std::int64_t first_frame, end_frame;
  };

  Scope(const OpContext& context, const Settings& settings);

  void update(const Settings& settings) { settings_.scale = settings.scale; }
  [[nodiscard]] std::int64_t hop_frames() const { return hop_frames_; }
  [[nodiscard]] std::int64_t latency_frames() const {
    return hop_frames_ + static_cast<std::int64_t>(lanes_.latency_frames());
  }

  void process(const Block& block);
  /// At a gap. With `is_last`, the frames so far get their pictures.
  void end_segment(bool is_last);
  /// Forgets the signal, but not the events.
  void reset();

  /// The next picture, if its signal is there, and the events are complete up to its end. One that has
  /// waited too long for them is drawn without. `events` are in order, and those that have passed are
  /// removed.
  std::optional<Picture> next(std::deque<Sighting>& events, double events_until_s);

 private:
  [[nodiscard]] std::vector<Extent> extents_from(std::int64_t first_frame) const;

  Settings settings_;
  Logger logger_;
  Rate rate_;
  Canvas canvas_;
  Canvas::Box plot_;
  std::int64_t window_frames_, hop_frames_, column_frames_;
  Lanes lanes_;
  std::deque<Column> columns_;
  /// Where the first and the next picture's hop begin, and the signal so far ends.
  std::optional<std::int64_t> start_;
  std::int64_t next_frame_ = 0, signal_end_ = 0;
  bool has_ended_ = false;
  std::optional<double> fitted_scale_;
};

}  // namespace dsp
