// The markers that act on a stage: from a list of times, from a file, or from its second input.
#pragma once

#include "core/engine/markers/marker_feed.h"
#include "core/engine/option_table.h"
#include "core/stages/base/code_choice.h"

namespace dsp {

struct TriggerSettings {
  std::string times;
  ArraySource events_file;
  std::string events_stream;
  double events_rate_hz = 0;
  std::string codes;
  double max_wait_s = 1;
};

OptionTable<TriggerSettings> trigger_options();

class Triggers {
 public:
  /// What an event of `dspcrossings emit=end` stands for: its own frame, or its whole excursion.
  enum class Excursions { moments, pulses };

  /// `more_times_s` are added to those of the settings.
  Triggers(const OpContext& context, const TriggerSettings& settings,
           Excursions excursions = Excursions::moments, std::vector<double> more_times_s = {});

  /// Whether the user has given any source of markers.
  [[nodiscard]] bool has_source() const { return has_source_; }
  /// The option `codes`.
  [[nodiscard]] const CodeChoice& choice() const { return choice_; }
  [[nodiscard]] bool is_chosen(const Marker& marker) const {
    return choice_.empty() || choice_.includes(marker);
  }
  /// The room that their texts need.
  [[nodiscard]] std::size_t characters() const { return characters_; }
  [[nodiscard]] MarkerWait wait(std::size_t lead_frames) const { return {lead_frames, max_wait_s_}; }

  /// The next markers before that frame of the input, chosen or not, with their frames in the input.
  std::vector<Marker> take_before(std::int64_t frame);
  /// Calls `visit` for the chosen markers from the next on, without taking them. It stops at a gap in their
  /// stream after `frame`, and on the second input where the wait of `wait_to_look_ahead` ends.
  void look_ahead(std::int64_t frame, const std::function<void(const Marker&)>& visit) const;
  /// Makes the start of each segment wait for the second input, for `look_ahead`, unless either is live.
  void wait_to_look_ahead();
  /// The frames after `first`, up to `last`, at which the markers' stream begins a segment.
  [[nodiscard]] std::vector<std::int64_t> segment_starts(std::int64_t first, std::int64_t last) const;
  /// `take_before` starts again from the first marker, except in a live stream.
  void rewind() {
    next_ = 0;
    taken_end_ = INT64_MIN;
  }
  /// Warns, the first time, of the chosen markers of a list that lie `margin` or more after the end of the
  /// signal.
  void check_end(std::int64_t end_frame, std::int64_t margin = 0);
  /// The same, if the input's origin knows where the recording ends. Throws if the markers are on another
  /// clock.
  void check_against(const Origin& origin, std::int64_t margin = 0);

 private:
  Rate rate_;
  Logger logger_;
  CodeChoice choice_;
  Excursions excursions_;
  double max_wait_s_;
  bool is_fed_, is_live_, has_source_;
  /// A copy sees only a part of the signal, and so checks nothing.
  bool has_checked_end_;
  std::shared_ptr<MarkerFeed> markers_;
  /// Keeps every writer from replacing the files of `events-file`.
  std::shared_ptr<const void> claim_;
  std::size_t channels_, characters_ = 1, next_ = 0;
  /// The markers before this frame have been taken.
  std::int64_t taken_end_ = INT64_MIN;
};

}  // namespace dsp
