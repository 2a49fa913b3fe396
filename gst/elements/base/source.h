// Elements that play a recording, block by block, in pinned memory.
//
// The description's `Settings` derive from `SourceSettings`, and it has
//
//   static Supply open(const Settings&, const Notices&);
//
// which is called on the way to PAUSED. A source that is not live can seek, in time and in frames.
#pragma once

#include <gst/base/gstbasesrc.h>

#include "core/io/block_reader.h"
#include "gst/elements/base/caps.h"
#include "gst/elements/base/element.h"
#include "gst/elements/base/progress.h"

namespace dsp::gst {

struct SourceSettings {
  /// 0: what suits the back end, or a millisecond when live.
  std::int64_t block_frames = 0;
  /// Whether each block leaves when its last frame is due.
  bool is_live = false;
  bool shows_progress = true;
};

struct Supply {
  std::shared_ptr<const Recording> recording;
  /// Which of its channels, in the words of `Selection`.
  std::string select = "all";
  /// Which of its frames. No seek leaves them.
  FrameSpan range{0, INT64_MAX};
  /// Called once, before the first block, unless the pipeline fails on hearing what will come.
  std::function<void()> on_accepted = [] {};
};

class Source : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SRC; }
  static void init_class(GstElementClass* type);

 protected:
  explicit Source(GstElement* element);

  [[nodiscard]] virtual SourceSettings source_settings() const = 0;
  [[nodiscard]] virtual Supply open() const = 0;

 private:
  /// What queries need to know, on any thread.
  struct Plan {
    Owned<GstCaps> caps;
    Rate rate;
    FrameSpan frames;
    std::int64_t block_frames;
    bool is_live, shows_progress;
  };

  /// What exists only between start and stop, for the streaming thread.
  struct Run {
    StreamFormat format;
    std::shared_ptr<const Recording> recording;
    std::unique_ptr<BlockReader> reader;
    std::function<void()> on_accepted;
    bool has_sent_table = false;
    /// Where the last buffer ended, or the last seek went.
    std::int64_t next_frame = 0;
    std::optional<Progress> progress;
  };

  void start() override;
  void stop() noexcept override;

  [[nodiscard]] GstBaseSrc* base() const { return GST_BASE_SRC_CAST(element()); }
  [[nodiscard]] std::shared_ptr<const Plan> plan() const;
  void set_plan(std::shared_ptr<const Plan> plan);
  void negotiate();
  bool seek(GstSegment& segment);
  Owned<GstBuffer> next_buffer();
  bool query(GstQuery* query) const;

  mutable std::mutex plan_lock_;
  std::shared_ptr<const Plan> plan_;
  std::optional<Run> run_;
};

template <class Description>
class SourceOf final : public Described<Source, Description> {
 public:
  explicit SourceOf(GstElement* element) : Described<Source, Description>(element) {}

 private:
  [[nodiscard]] SourceSettings source_settings() const override { return this->settings(); }
  [[nodiscard]] Supply open() const override { return Description::open(this->settings(), this->notices()); }
};

}  // namespace dsp::gst
