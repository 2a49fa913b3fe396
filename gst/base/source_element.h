// The base class of source elements, which output the blocks of a `Source` in pinned memory.
//
// The element's description has `Settings` that derive from `SourceSettings`, and a function
//   static OpenedSource open(const Settings&, const SourceContext&);
// which is called on the way to PAUSED. A source of known length can seek, by time or by frame, unless it is
// live. If it is live, it is paced by the pipeline's clock. A description whose source may give
// events also has `static Owned<GstCaps> caps()`.
#pragma once

#include <gst/base/gstbasesrc.h>

#include "core/engine/upstream/origin.h"
#include "core/io/live/lag_watch.h"
#include "core/io/live/marker_source.h"
#include "core/run/opened_source.h"
#include "core/run/progress.h"
#include "gst/base/caps.h"
#include "gst/base/element.h"
#include "gst/base/live_origin.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {

struct SourceSettings : LagSettings {
  std::int64_t block_frames = 0;
  bool is_live = false;
  bool shows_progress = true;
};

template <class Settings>
OptionTable<Settings> marker_options() {
  return {
      number(
          "max-delay", &Settings::max_delay_s, {0, 60},
          "How late a marker may come and still be in order, in seconds. No marker waits for this; but the "
          "news that there was none does"),
      number("max-characters", &Settings::max_characters, {1, max_marker_characters},
             "Longest text of a marker. A longer one is cut, with a warning")};
}

class SourceElement : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SRC; }
  static void init_class(GstElementClass* type, const Owned<GstCaps>& caps);

 protected:
  explicit SourceElement(GstElement* element);

  [[nodiscard]] virtual SourceSettings source_settings() const = 0;
  [[nodiscard]] virtual OpenedSource open(const SourceContext& context) const = 0;
  /// Calls `use` if the element has started, and gives markers. Returns whether it does. Any thread may call
  /// it.
  bool with_markers(const std::function<void(MarkerSource&)>& use) const;

 private:
  /// What queries need to know, on any thread.
  struct Plan {
    Owned<GstCaps> caps;
    Rate rate;
    FrameSpan frames;
    std::int64_t block_frames;
    bool is_live, is_open_ended, shows_progress;
    /// Null for a signal. It lives as long as this is the element's plan.
    MarkerSource* markers;

    [[nodiscard]] bool can_seek() const { return !is_live && !is_open_ended; }
    [[nodiscard]] bool is_paced() const { return is_live && !is_open_ended; }
  };

  /// What exists only between start and stop. The streaming thread uses it.
  struct State {
    OpenedSource opened;
    LagWatch lag_watch;
    bool has_sent_table = false;
    /// The frame at which the last buffer ended, or to which the last seek went.
    std::int64_t next_frame = 0;
    /// The frame at which the stream is to end, and whether it has.
    std::int64_t end_frame = INT64_MAX;
    bool has_ended = false;
    LiveOrigin origin;
    Timing timing = Timing::none;
    /// Whether the recording's losses have been sent since the last seek.
    bool has_sent_losses = false;
    std::optional<Progress> progress;
  };

  void start() override;
  void stop() noexcept override;

  [[nodiscard]] GstBaseSrc* base() const { return GST_BASE_SRC_CAST(element()); }
  [[nodiscard]] std::shared_ptr<const Plan> plan() const;
  void set_plan(std::shared_ptr<const Plan> plan);
  [[nodiscard]] std::stop_source interruption() const;
  void negotiate();
  /// GstBaseSrc cannot count frames from the end, so this turns such a seek into one from the start.
  [[nodiscard]] Owned<GstEvent> from_start(Owned<GstEvent> event) const;
  bool seek(GstSegment& segment);
  /// Called before EOS leaves, whatever its cause.
  void finish();
  GstFlowReturn create(GstBuffer** buffer);
  void keep_up(const Plan& known);
  /// Updates the origin of a live stream from this chunk. Returns whether the origin has moved.
  bool anchor(const Plan& known, const Source::Chunk& chunk);
  void announce_timing(Timing timing);
  void announce_losses();
  bool query(GstQuery* query) const;

  /// Guards `plan_` and `interruption_`.
  mutable std::mutex lock_;
  std::shared_ptr<const Plan> plan_;
  std::stop_source interruption_;
  std::optional<State> state_;
  /// Whether the program has sent EOS, as gst-launch-1.0 -e does at Ctrl-C.
  std::atomic<bool> is_told_to_end_ = false;
};

template <class Description>
class SourceOf : public Described<SourceElement, Description> {
 public:
  static void init_class(GstElementClass* type) {
    if constexpr (requires { Description::caps(); }) {
      SourceElement::init_class(type, Description::caps());
    } else {
      SourceElement::init_class(type, caps_of(MediaType::host_signal));
    }
  }
  explicit SourceOf(GstElement* element) : Described<SourceElement, Description>(element) {}

 private:
  [[nodiscard]] SourceSettings source_settings() const override { return this->settings(); }
  [[nodiscard]] OpenedSource open(const SourceContext& context) const override {
    return Description::open(this->settings(), context);
  }
};

}  // namespace dsp::gst
