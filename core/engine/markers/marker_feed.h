// The markers that act on a stage, in order of time, and how far they are known.
#pragma once

#include <cmath>
#include <deque>

#include "core/engine/consumer.h"
#include "core/io/events/markers.h"

namespace dsp {

class MarkerFeed final : public Consumer {
 public:
  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  void set_origin(const Origin& origin) override { origin_ = origin; }
  void end_segment(Ending ending) override;
  void flush() override;
  /// Adds one marker, at that time after frame 0 of its stream.
  void add(double time_s, Marker marker);
  /// Notes that a segment of their stream begins then. Segments come in order.
  void begin_segment(double time_s) { segments_s_.push_back(time_s); }

  /// Frame 0 of the markers and of the stage's input is the same moment, unless they meet on a clock.
  void meet_on_clock(bool meets) { meets_on_clock_ = meets; }
  /// That clock's time at frame 0 of the markers, and of the input.
  void set_start(double time_s);
  void set_input_start(double time_s) { input_start_s_ = time_s; }
  [[nodiscard]] Rate rate() const { return rate_; }
  [[nodiscard]] bool is_live() const { return is_live_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }
  /// Null until a format has come.
  [[nodiscard]] const EventLayout* layout() const { return layout_ ? &*layout_ : nullptr; }

  /// The time in the input before which all markers have come.
  [[nodiscard]] double known_s() const {
    return is_placed() || known_s_ == HUGE_VAL ? in_input(known_s_) : -HUGE_VAL;
  }
  /// The markers that can be placed in the input are numbered from `first` to before `end`.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return first_ + (is_placed() ? markers_.size() : 0); }
  [[nodiscard]] const Marker& at(std::size_t index) const { return markers_[index - first_].marker; }
  /// Its time in the input.
  [[nodiscard]] double time_s(std::size_t index) const { return in_input(markers_[index - first_].time_s); }
  void forget_before(std::size_t index);
  /// When the first segment after that time begins, in the input. Infinite if none does, or if they are live.
  [[nodiscard]] double next_segment_s(double time_s) const;

  /// The first block of each segment of the input also waits for the markers up to this many frames after it.
  /// That is no latency, since it is 0 if the markers are live, and a live input must not ask for it.
  void set_opening_frames(std::size_t frames) { opening_frames_ = frames; }
  [[nodiscard]] std::size_t opening_frames() const { return is_live_ ? 0 : opening_frames_; }

 private:
  struct Entry {
    double time_s;
    Marker marker;
  };

  [[nodiscard]] bool is_placed() const { return !meets_on_clock_ || start_s_; }
  [[nodiscard]] double in_input(double own_s) const {
    return own_s + (meets_on_clock_ ? start_s_.value_or(0) - input_start_s_ : 0);
  }

  std::optional<EventLayout> layout_;
  Rate rate_;
  bool is_live_ = false, meets_on_clock_ = false;
  Origin origin_;
  std::deque<Entry> markers_;
  std::vector<double> segments_s_;
  std::size_t first_ = 0, opening_frames_ = 0;
  std::optional<double> start_s_;
  double input_start_s_ = 0, known_s_ = -HUGE_VAL;
};

}  // namespace dsp
