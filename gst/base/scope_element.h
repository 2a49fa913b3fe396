// An element that draws the signal of its pad "sink", and on top the events of its pad "events".
//
// Neither input waits for the other's data, since behind a tee that would be a deadlock. From a file, a
// picture is held until its events have come. When live it leaves at once, and later pictures show them.
#pragma once

#include "gst/base/element.h"
#include "gst/base/picture_emitter.h"
#include "gst/base/sink_pad.h"
#include "gst/base/upstream.h"

namespace dsp::gst {

class ScopeElement : public Element {
 public:
  static void init_class(GstElementClass* type);

 protected:
  explicit ScopeElement(GstElement* element);
  [[nodiscard]] virtual Scope::Settings scope_settings() const = 0;

 private:
  struct Sightings final : SinkPad::Receiver {
    void configure(const OpContext& setup) override { signal = setup.input; }
    void process(const Block& /*block*/) override {}
    void take(const Events& events) override;
    void drain(Ending ending) override {
      if (ending == Ending::end_of_stream) until_s = INFINITY;
    }

    Signal signal;
    std::deque<Scope::Sighting> list;
    double until_s = 0;
  };

  /// What exists only between start and stop.
  struct Run final : SinkPad::Receiver {
    explicit Run(ScopeElement& owner);
    void configure(const OpContext& setup) override;
    void process(const Block& block) override;
    void drain(Ending ending) override { scope->end_segment(ending == Ending::end_of_stream); }
    /// Sends the pictures that are ready, and after the last the signal's end.
    void show();

    ScopeElement& scope_element;
    Sightings sightings;
    SinkPad signal, events;
    PictureEmitter src_pad;
    std::optional<Scope> scope;
    Owned<GstEvent> end;
    GstFlowReturn flow = GST_FLOW_OK;
    bool has_failed = false;
  };

  void start() override { run_.emplace(*this); }
  void stop() noexcept override;
  GstFlowReturn chain(GstPad* pad, Owned<GstBuffer> buffer);
  bool sink_event(GstPad* pad, Owned<GstEvent> event);

  GstPad* sink_;
  GstPad* events_;
  GstPad* source_;
  Upstream upstream_;
  /// Guards the run. It is held while pictures go downstream.
  std::mutex lock_;
  std::optional<Run> run_;
};

}  // namespace dsp::gst
