#include "gst/base/stages/stage_element.h"

#include <algorithm>

#include "core/engine/live/delay_budget.h"
#include "gst/base/look_ahead.h"
#include "gst/base/origin_events.h"
#include "gst/base/stages/triggered_element.h"

namespace dsp::gst {
namespace {

MediaType input_media_of(const StageInfo& stage) {
  return stage.ports.input == Port::events ? MediaType::events : MediaType::any_signal;
}

MediaType output_media_of(Port port) {
  return port == Port::events          ? MediaType::events
         : port == Port::stored_signal ? MediaType::host_signal
                                       : MediaType::float_signal;
}

const char* classification_of(const StageInfo& stage) {
  using enum StageInfo::Category;
  return stage.category == analyzer    ? "Filter/Analyzer/Audio"
         : stage.category == converter ? "Filter/Converter/Audio"
                                       : "Filter/Effect/Audio";
}

}  // namespace

void StageElement::init_class(GstElementClass* type, const StageInfo& stage) {
  auto outputs = caps_of(output_media_of(stage.ports.output));
  if (stage.ports.output == Port::signal_or_events)
    outputs = either(caps_of(MediaType::events), std::move(outputs));
  add_pad_template(type, GST_PAD_SINK, caps_of(input_media_of(stage)));
  add_pad_template(type, GST_PAD_SRC, outputs);
}

StageElement::StageElement(GstElement* element, const StageInfo& stage)
    : Transform(element), sink_(add_pad("sink")), stage_(stage) {
  attach(sink_);
  src_.keep_positions_of(sink_.get(), stage.ports.changes_channels);
}

void StageElement::start() {
  Transform::start();
  const auto publish_timing = [this] {
    sink_.set_output_timing(runner_->output_rate(), runner_->latency_frames());
    set_look_ahead(runner_->latency_s());
  };
  const auto approve = [this, budget = DelayBudget()](double own_s, bool is_live) mutable {
    budget.check(look_ahead_around(element()), own_s, max_latency_for(element()), is_live, logger());
  };
  const auto note_units = [this](const std::any& model) {
    if (const auto* units = std::any_cast<std::shared_ptr<const SortedUnits>>(&model))
      journal()->set_sorted_units(*units);
  };
  runner_.emplace(stage_, values(),
                  Runner::Environment{.stream = stream(),
                                      .logger = logger(),
                                      .own_files = own_files(),
                                      .on_timing = publish_timing,
                                      .approve = approve,
                                      .on_learned = note_units,
                                      .markers = markers_},
                  src_);
  sink_.start(*runner_, context(), [this](std::int64_t time) { before_block(time); });
  src_.start(sink_.clock(), output_media(), &stream());
}

void StageElement::stop() noexcept {
  Transform::stop();
  sink_.stop();
  runner_.reset();
  set_look_ahead(0);
}

MediaType StageElement::output_media() const { return output_media_of(stage_.output(values().current())); }

std::optional<bool> StageElement::answer(GstPad* pad, GstQuery* query) {
  if (asks_if_faults_are_wanted(query) && stage_.wants_faults(values().current())) return true;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return Transform::answer(pad, query);
  const std::optional<Storage> storage = stage_.storage(values().current());
  const auto inputs = caps_of(input_media_of(stage_)),
             outputs = caps_of(output_media(), storage.value_or(Storage{}).format);
  const Changes changes{stage_.ports.changes_channels, stage_.ports.changes_rate};
  if (pad == sink_.get()) {
    answer_caps(query, inputs.get(), src_.get(), outputs.get(), changes);
  } else {
    answer_caps(query, outputs.get(), sink_.get(), inputs.get(), changes);
  }
  return true;
}

bool add_stage_element(GstPlugin* plugin, const StageInfo& stage) {
  return ElementType{{stage.name, stage.title, classification_of(stage), stage.summary, true, stage.usage},
                     StageElement::parent_type(),
                     stage.options,
                     [&stage](GstElementClass* type) {
                       if (stage.ports.takes_markers) TriggeredElement::add_marker_pad(type);
                       StageElement::init_class(type, stage);
                     },
                     [&stage](GstElement* element) {
                       return stage.ports.takes_markers ? new TriggeredElement(element, stage)
                                                        : new StageElement(element, stage);
                     }}
      .add_to(plugin);
}

bool register_stages(GstPlugin* plugin) {
  return std::ranges::all_of(registered_stages(),
                             [&](const StageInfo& stage) { return add_stage_element(plugin, stage); });
}

}  // namespace dsp::gst
