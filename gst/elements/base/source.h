// Elements that make a signal, frame by frame, in pinned memory.
//
// The description's `Settings` derive from `SourceSettings`, and it has
//
//   static std::unique_ptr<Producer> open(const Settings&, Device&, const Notices&);
//
// which is called on the way to PAUSED. A source that is not live can seek, in time and in frames.
#pragma once

#include <gst/base/gstbasesrc.h>

#include <span>

#include "core/device/pool.h"
#include "gst/elements/base/caps.h"
#include "gst/elements/base/element.h"

namespace dsp::gst {

struct SourceSettings {
  /// 0: what suits the back end, or a millisecond when live.
  std::int64_t block_frames = 0;
  /// Whether each block leaves when its last frame is due.
  bool is_live = false;
};

/// Only `read` is called more than once.
class Producer {
 public:
  virtual ~Producer() = default;

  /// Its gains and offsets apply to the samples as stored.
  [[nodiscard]] virtual const Signal& signal() const = 0;
  [[nodiscard]] virtual SampleFormat format() const = 0;
  /// Empty for a stream without end.
  [[nodiscard]] virtual std::optional<std::int64_t> frames() const = 0;
  /// Fills `to` with whole frames, all within the stream. `Device::for_each_run` spreads the work.
  virtual void read(std::int64_t first_frame, std::span<std::byte> to) = 0;
};

class Source : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SRC; }
  static void init_class(GstElementClass* type);

 protected:
  explicit Source(GstElement* element);

  [[nodiscard]] virtual SourceSettings source_settings() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Producer> open(Device& device) const = 0;

 private:
  /// What queries need to know, on any thread.
  struct Plan {
    Owned<GstCaps> caps;
    Rate rate;
    std::optional<std::int64_t> frames;
    std::int64_t block_frames;
    bool is_live;
  };

  /// What exists only between start and stop, for the streaming thread.
  struct Run {
    std::unique_ptr<Producer> producer;
    StreamFormat format;
    Pool pool;
    std::int64_t next_frame = 0, end_frame = 0;
    bool has_sent_table = false;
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
  [[nodiscard]] std::unique_ptr<Producer> open(Device& device) const override {
    return Description::open(this->settings(), device, this->notices());
  }
};

}  // namespace dsp::gst
