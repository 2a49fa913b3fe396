// The markers that reach a stage on its second input, and how far they are known.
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
  /// Adds a marker that is not before the last one, for a list that is known from the start.
  void add(double time_s, Marker marker) { markers_.push_back({{time_s}, std::move(marker)}); }
  void set_origin(const Origin& origin) override { timing_ = origin.timing; }
  void end_segment(Ending ending) override;
  void flush() override;

  /// Frame 0 of the markers and of the input is the same moment, unless they meet on a clock.
  void meet_on_clock(bool meets) { meets_on_clock_ = meets; }
  /// That clock's time at frame 0 of the markers that follow, and of the input.
  void set_start(double time_s) { start_s_ = time_s; }
  void set_input_start(double time_s) { input_start_s_ = time_s; }
  [[nodiscard]] Timing timing() const { return timing_; }
  /// Null until a format has come.
  [[nodiscard]] const EventLayout* layout() const { return layout_ ? &*layout_ : nullptr; }

  /// The time in the stage's input before which all markers have come.
  [[nodiscard]] double known_s() const { return in_input(known_); }
  /// The markers are numbered as they come. Those before `first` are forgotten.
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return first_ + markers_.size(); }
  [[nodiscard]] const Marker& at(std::size_t index) const { return markers_[index - first_].marker; }
  /// Its time in the stage's input.
  [[nodiscard]] double time_s(std::size_t index) const { return in_input(markers_[index - first_].moment); }
  void forget_before(std::size_t index);

 private:
  struct Moment {
    double own_s, start_s = 0;
  };
  struct Entry {
    Moment moment;
    Marker marker;
  };

  [[nodiscard]] double in_input(Moment moment) const {
    return moment.own_s + (meets_on_clock_ ? moment.start_s - input_start_s_ : 0);
  }

  std::optional<EventLayout> layout_;
  Rate rate_;
  Timing timing_ = Timing::none;
  std::deque<Entry> markers_;
  std::size_t first_ = 0;
  std::int64_t end_frame_ = 0;
  double start_s_ = 0, input_start_s_ = 0;
  bool meets_on_clock_ = false;
  Moment known_{-HUGE_VAL};
};

}  // namespace dsp
