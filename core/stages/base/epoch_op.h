// The base class of dspepoch and dsppsth. They follow the markers through their input, cut a window around
// each, and put out the windows or their mean for each code, as events.
#pragma once

#include <map>

#include "core/stages/base/epoch_moments.h"
#include "core/stages/base/triggers.h"

namespace dsp {

enum class EpochOutput { single, mean, running };

struct EpochSettings : TriggerSettings {
  double before_s = 0.2, after_s = 0.5;
  std::optional<EpochOutput> output;
  std::string reject_codes = "[Bb][Aa][Dd][_ ]*,[Bb][Aa][Dd]";
};

/// `usual` is the stage's output where the user sets none.
OptionTable<EpochSettings> epoch_options(EpochOutput usual);

struct EpochPlan {
  /// The frames of input that a window needs, counted from its marker.
  FrameSpan reach;
  std::size_t rows, columns;
  /// The time of the first row after the marker, and from one row to the next.
  double start_s, step_s;
  EpochOutput output;
};

class EpochOp : public Op {
 public:
  [[nodiscard]] std::string more_fields() const final;
  [[nodiscard]] std::size_t units() const final { return 0; }
  [[nodiscard]] std::size_t latency_frames() const final { return reach_.end - 1; }
  [[nodiscard]] Response response() const final {
    return {static_cast<double>(plan_.reach.end - plan_.reach.first)};
  }
  [[nodiscard]] MarkerWait marker_wait() const final { return triggers_.wait(0); }
  /// Whether any window was used, so that the op that follows a change of the signal does not miss them.
  [[nodiscard]] std::any model() const final { return has_used_any_ ? std::any(true) : std::any(); }
  void drain(Ending ending, Output& output) final;
  void reset() final;

 protected:
  /// Throws if there is no source of markers, or a window is too large.
  EpochOp(const OpContext& context, const EpochSettings& settings, EpochPlan plan);

  /// Fills the window of the marker at that frame, which comes as zeros. Returns false if it is rejected.
  virtual bool cut(std::int64_t frame, Epoch& epoch) = 0;
  /// The next input starts a segment.
  virtual void forget_input() = 0;
  /// Whether complete windows should wait for more input. They wait at most until the segment ends.
  [[nodiscard]] virtual bool postpones() const { return false; }

  [[nodiscard]] const EpochPlan& plan() const { return plan_; }
  /// Says that these frames have been added to what `cut` can read.
  void advance(FrameSpan frames, Output& output);
  /// No later window needs a frame before this one.
  [[nodiscard]] std::int64_t first_needed() const { return reported_ - grace_ + reach_.first; }
  /// Those that a window may still meet.
  [[nodiscard]] const Losses& losses() const { return losses_; }

 private:
  struct Condition {
    /// Its first marker.
    Marker marker;
    EpochMoments moments;
  };
  struct Counts {
    std::size_t used = 0, incomplete = 0, late = 0, rejected = 0, cut_texts = 0;
  };

  void begin_segment(std::int64_t first_frame);
  /// Cuts the windows that are complete.
  void catch_up(Output& output);
  void admit(Marker marker, Output& output);
  [[nodiscard]] bool is_wanted(std::int64_t frame) const;
  void use(const Marker& marker, Events& events);
  void append(Events& events, const Marker& marker, std::int64_t count,
              std::initializer_list<std::span<const float>> arrays);
  void report_until(std::int64_t frame, Events events, Output& output);
  void put_means(Output& output);
  void tell_counts() const;

  EpochPlan plan_;
  /// It includes the marker's own frame.
  FrameSpan reach_;
  /// The frames by which a live marker may be later than its source has promised.
  std::int64_t grace_;
  Triggers triggers_;
  CodeChoice rejecting_;
  Losses losses_;

  /// The frames of the latest segment, or none since the start or a seek.
  std::optional<FrameSpan> segment_;
  bool is_in_segment_ = false, has_used_any_;
  /// Markers before this frame lie outside the run, and those before `reported_` have been put out.
  std::int64_t run_start_ = 0, reported_ = 0;
  std::deque<Marker> waiting_;
  std::vector<FrameSpan> rejected_;
  Epoch epoch_;
  Counts counts_;

  /// By code and text.
  std::map<std::pair<std::int64_t, std::string>, Condition> conditions_;
  /// For `EpochOutput::mean`, which reports all frames at the end.
  Spans searched_;
  std::optional<std::int64_t> first_used_;
};

}  // namespace dsp
