// Elements that run one op: a signal or events go in, and a signal or events come out.
//
// The description names its `Op`, its `input` and `output` media unless those are `any_signal` and
// `float_signal`, and its `changes` if the channel count or the rate may differ. With `gives_events` its
// settings choose between the two outputs, and with `amend` it corrects the table of what arrives.
//
//   const Registration<FilterOf<ReferenceElement>> reference_element;
#pragma once

#include "gst/base/element.h"
#include "gst/base/sink_pad.h"
#include "gst/base/src_pad.h"
#include "gst/base/upstream.h"

namespace dsp::gst {

/// The op of elements that only move samples.
class Unchanged final : public Op {
 public:
  Unchanged(const OpContext& setup, const auto& /*settings*/) : Op(setup) {}
  void process(const Block& block, Output& output) override { output.put(block); }
};

class Filter : public Element, protected SinkPad::Receiver {
 protected:
  Filter(GstElement* element, MediaType input, Changes changes);

  [[nodiscard]] virtual MediaType output_media() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Op> make_op(const OpContext& setup) const = 0;
  virtual void update(Op& op) const = 0;
  /// How a `host_signal` is stored.
  [[nodiscard]] virtual Downloader::Settings stored() const = 0;

  [[nodiscard]] OutputConstraints constraints(const Signal& input) const {
    return constraints_of_peer(source_, output_media(), input);
  }

 private:
  /// What exists only between start and stop.
  struct Run {
    explicit Run(Filter& filter);
    SinkPad sink_pad;
    SrcPad src_pad;
    std::unique_ptr<Op> op;
    GstClockTime latency = 0;
    /// An op that threw is in no known state, and is not called again.
    bool has_failed = false;
    bool has_had_data = false;
  };

  void start() override;
  void stop() noexcept override;

  GstFlowReturn chain(Owned<GstBuffer> buffer);
  bool sink_event(Owned<GstEvent> event);
  bool query(GstPad* pad, GstQuery* query);
  void answer_caps(GstPad* pad, GstQuery* query) const;
  template <class Work>
  void attempt(const Work& work);

  void configure(const OpContext& setup) override;
  void process(const Block& block) override;
  void take(const Events& events) override;
  template <class Work>
  void step(std::int64_t first_frame, const Work& work);
  void drain(Ending ending) override;
  void apply_changes(std::int64_t time);
  void publish_timing();

  MediaType input_;
  Changes changes_;
  GstPad* sink_;
  GstPad* source_;
  Upstream upstream_;
  std::optional<Run> run_;
};

template <class Description>
class FilterOf final : public Described<Filter, Description> {
 public:
  static void init_class(GstElementClass* type) {
    auto outputs = caps_of(media());
    if constexpr (requires { &Description::gives_events; })
      outputs = either(caps_of(MediaType::events), std::move(outputs));
    Element::add_pad_template(type, GST_PAD_SINK, caps_of(input()));
    Element::add_pad_template(type, GST_PAD_SRC, outputs);
  }
  explicit FilterOf(GstElement* element) : Described<Filter, Description>(element, input(), changes()) {}

 private:
  using Concrete = typename Description::Op;

  static constexpr MediaType media() {
    if constexpr (requires { Description::output; }) return Description::output;
    return MediaType::float_signal;
  }

  static constexpr MediaType input() {
    if constexpr (requires { Description::input; }) return Description::input;
    return MediaType::any_signal;
  }

  [[nodiscard]] MediaType output_media() const override {
    if constexpr (requires { &Description::gives_events; }) {
      if (Description::gives_events(this->settings())) return MediaType::events;
    }
    return media();
  }

  static constexpr Changes changes() {
    if constexpr (requires { Description::changes; }) return Description::changes;
    return {};
  }

  [[nodiscard]] std::unique_ptr<Op> make_op(const OpContext& setup) const override {
    auto settings = this->settings();
    this->check_conditions(settings);
    if constexpr (requires { settings.constraints; }) settings.constraints = this->constraints(setup.input);
    return std::make_unique<Concrete>(setup, settings);
  }

  void amend([[maybe_unused]] ChannelTable& stored_table) const override {
    if constexpr (requires { &Description::amend; })
      Description::amend(stored_table, this->settings(), this->logger());
  }

  void update([[maybe_unused]] Op& op) const override {
    if constexpr (requires { &Concrete::update; }) static_cast<Concrete&>(op).update(this->settings());
  }

  [[nodiscard]] Downloader::Settings stored() const override {
    if constexpr (media() == MediaType::host_signal) return this->settings();
    return {};
  }
};

}  // namespace dsp::gst
