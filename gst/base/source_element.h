// Elements that play a feed, block by block, in pinned memory.
//
// The description's `Settings` derive from `SourceSettings`, and it has
//
//   static OpenedSource open(const Settings&, const SourceContext&);
//
// which is called on the way to PAUSED. A source that is not live and knows its length can seek, in time and
// in frames. A live one that knows its length keeps the pace of the clock.
#pragma once

#include <gst/base/gstbasesrc.h>

#include "core/io/live/lag_watch.h"
#include "core/io/live/source.h"
#include "gst/base/caps.h"
#include "gst/base/element.h"
#include "gst/base/live_origin.h"
#include "gst/base/progress.h"
#include "gst/base/wanted_time.h"

namespace dsp::gst {

struct SourceSettings : LagSettings {
  /// 0: what suits the back end, or a millisecond when live.
  std::int64_t block_frames = 0;
  bool is_live = false;
  bool shows_progress = true;
};

struct OpenedSource {
  std::unique_ptr<Source> source;
  /// Where the feed has margins: the frames between them.
  std::optional<FrameSpan> wanted;
  /// Called once, before the first block, unless the pipeline fails on hearing what will come.
  std::function<void()> on_accepted = [] {};
};

class SourceElement : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SRC; }
  static void init_class(GstElementClass* type);

 protected:
  explicit SourceElement(GstElement* element);

  [[nodiscard]] virtual SourceSettings source_settings() const = 0;
  [[nodiscard]] virtual OpenedSource open(const SourceContext& context) const = 0;

 private:
  /// What queries need to know, on any thread.
  struct Plan {
    Owned<GstCaps> caps;
    Rate rate;
    FrameSpan frames;
    std::int64_t block_frames;
    bool is_live, is_open_ended, shows_progress;

    [[nodiscard]] bool can_seek() const { return !is_live && !is_open_ended; }
    [[nodiscard]] bool is_paced() const { return is_live && !is_open_ended; }
  };

  /// What exists only between start and stop, for the streaming thread.
  struct Run {
    OpenedSource opened;
    LagWatch lag_watch;
    bool has_sent_table = false;
    /// Where the last buffer ended, or the last seek went.
    std::int64_t next_frame = 0;
    LiveOrigin origin;
    std::optional<Progress> progress;
  };

  void start() override;
  void stop() noexcept override;

  [[nodiscard]] GstBaseSrc* base() const { return GST_BASE_SRC_CAST(element()); }
  [[nodiscard]] std::shared_ptr<const Plan> plan() const;
  void set_plan(std::shared_ptr<const Plan> plan);
  [[nodiscard]] std::stop_source interruption() const;
  void negotiate();
  bool seek(GstSegment& segment);
  GstFlowReturn create(GstBuffer** buffer);
  void keep_up(const Plan& known);
  /// Whether the origin has moved.
  bool anchor(const Plan& known, const Source::Chunk& chunk);
  bool query(GstQuery* query) const;

  /// Guards these two.
  mutable std::mutex lock_;
  std::shared_ptr<const Plan> plan_;
  std::stop_source interruption_;
  std::optional<Run> run_;
};

template <class Description>
class SourceOf final : public Described<SourceElement, Description> {
 public:
  explicit SourceOf(GstElement* element) : Described<SourceElement, Description>(element) {}

 private:
  [[nodiscard]] SourceSettings source_settings() const override { return this->settings(); }
  [[nodiscard]] OpenedSource open(const SourceContext& context) const override {
    return Description::open(this->settings(), context);
  }
};

}  // namespace dsp::gst
