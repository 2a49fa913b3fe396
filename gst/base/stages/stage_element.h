// The element of any stage: a `Runner` between a sink pad and a source pad.
#pragma once

#include "core/engine/runner.h"
#include "gst/base/transform.h"

namespace dsp::gst {

class StageElement : public Transform {
 public:
  static void init_class(GstElementClass* type, const StageInfo& stage);
  StageElement(GstElement* element, const StageInfo& stage);

 protected:
  void start() override;
  void stop() noexcept override;
  std::optional<bool> answer(GstPad* pad, GstQuery* query) override;
  /// Comes before each block of the input, with its timestamp.
  virtual void before_block(std::int64_t time) { follow_controllers(sink_, time); }

  SinkPad sink_;
  std::optional<Runner> runner_;
  /// For `Runner::Environment`. A subclass sets it before `start`.
  std::shared_ptr<MarkerFeed> markers_;

 private:
  [[nodiscard]] MediaType output_media() const;

  const StageInfo& stage_;
};

/// Registers the element of a stage that is in the core's registry.
bool add_stage_element(GstPlugin* plugin, const StageInfo& stage);
/// Does so for each of this project's stages.
bool register_stages(GstPlugin* plugin);

}  // namespace dsp::gst
