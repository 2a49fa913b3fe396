// An oscilloscope: turns a signal into a series of pictures. Each picture shows the latest `window` of time,
// and ends one `hop` after the previous picture.
#pragma once

#include "core/scope/painter.h"

namespace dsp {

class Scope {
 public:
  struct Settings : Lanes::Settings {
    int width = 1152, height = 648;
    double window_s = 1;
    /// With 0, the hop equals the window, or is at most 0.04 s when live.
    double hop_s = 0;
    /// See `Scene::scale`. If unset, it is fitted to the first full window.
    std::optional<double> scale;
  };

  /// An event to mark. It has a time and a channel name because its stream may have another rate and other
  /// channels.
  struct Sighting {
    double time_s;
    std::string channel;
  };

  struct Picture {
    /// Valid until the next call of `next`.
    std::span<const Colour> pixels;
    /// The frames of the hop at the end of the picture.
    std::int64_t first_frame, end_frame;
  };

  Scope(const OpContext& context, const Settings& settings);

  void update(const Settings& settings) { settings_.scale = settings.scale; }
  [[nodiscard]] std::int64_t hop_frames() const { return hop_frames_; }
  [[nodiscard]] std::int64_t latency_frames() const {
    return hop_frames_ + static_cast<std::int64_t>(lanes_.latency_frames());
  }

  void process(const Block& block);
  /// Ends a segment, at a gap or, with `is_last`, at the end of the stream. In that case `next` also draws
  /// the remaining frames.
  void end_segment(bool is_last);
  /// Forgets the signal, but not the events.
  void reset();

  /// Draws the next picture, if its signal has arrived and `events_until_s` has reached its end. If too much
  /// signal piles up while it waits for events, it is drawn without waiting further. `events` must be in time
  /// order; those that have scrolled out of view are removed.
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
  /// The frames at which the first picture's hop begins, the next picture's hop begins, and the signal so far
  /// ends.
  std::optional<std::int64_t> start_;
  std::int64_t next_frame_ = 0, signal_end_ = 0;
  bool has_ended_ = false;
  std::optional<double> fitted_scale_;
};

}  // namespace dsp
