// dspscope: draws the signal of its pad "sink", and on top of it the events of its pad "events".
//
// Neither input blocks to wait for the other, since behind a tee that would deadlock. From a file, a picture
// is held until its events have arrived. In a live stream it is sent at once, and late events appear in later
// pictures.
#include "core/engine/input_port.h"
#include "gst/base/transform.h"
#include "gst/elements/picture_converter.h"

namespace dsp::gst {
namespace {

struct ScopeDescription {
  using Settings = Scope::Settings;
  static constexpr About about{"dspscope", "Scope", "Visualization",
                               "Draws a signal as video: traces, a heat map or a spectrogram. Events from "
                               "its second input, named events, are drawn on top"};
  static OptionTable<Settings> options() {
    const Choices views{
        "View",
        {{View::traces, "traces", "One trace for each channel"},
         {View::heat_map, "heat-map", "One row of colours for each channel, sorted by shank and depth"},
         {View::spectrogram, "spectrogram", "Power spectral density over time, averaged over the channels"},
         {View::automatic, "auto",
          "Traces if the picture is high enough for them, and otherwise a heat map"}}};
    const auto is_spectrogram = [](const Lanes::Settings& settings) {
      return settings.view == View::spectrogram;
    };
    return {
        choice("view", &Settings::view, views, "How the signal is drawn"),
        number("window", &Settings::window_s, {0, 1e6},
               "Length of the signal that one picture shows, in seconds"),
        number("hop", &Settings::hop_s, {0, 1e6},
               "Time from one picture to the next, in seconds. With 0, it equals window, but is at most 0.04 "
               "s in a live stream"),
        number("scale", &Settings::scale, {-1e30, 1e30},
               "Amplitude scale. For traces it is the distance between two channels, and for a heat map the "
               "value at full colour, both in the signal's unit. For a spectrogram it is the top of the "
               "colour range, in dB. If it is not set, it is fitted to the first window")
            .changeable(When::playing),
        number("width", &Settings::width, {256, 8192}, "Width of the pictures, in pixels"),
        number("height", &Settings::height, {128, 8192}, "Height of the pictures, in pixels"),
        number("segment", &Settings::segment_s, {0, 1e6},
               "Length of each FFT of a spectrogram, in seconds. With 0, it is the time of 32 pixel columns, "
               "rounded up to a power of two in frames")
            .only_with("view=spectrogram", is_spectrogram),
        number("max-frequency", &Settings::max_frequency_hz, {0, 1e9},
               "Highest frequency that a spectrogram shows, in Hz. 0 means half the sampling rate")
            .only_with("view=spectrogram", is_spectrogram),
    };
  }
};

/// The events received so far, and the time up to which all have arrived.
struct Sightings final : InputPort::Receiver {
  void begin(const OpContext& context) override { signal = context.input; }
  void take(const Events& events) override {
    if (signal.rate.seconds(events.first_frame) < until_s) list.clear();
    for (const Event& event : events.records)
      list.push_back({signal.rate.seconds(event.frame), signal.table[event.channel].name});
    until_s = signal.rate.seconds(events.end_frame);
  }
  void reset() override {
    list.clear();
    until_s = 0;
  }

  Signal signal;
  std::deque<Scope::Sighting> list;
  double until_s = 0;
};

class ScopeElement final : public Described<Transform, ScopeDescription>, private InputPort::Receiver {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, caps_of(MediaType::any_signal));
    add_pad_template(type, "events", GST_PAD_SINK, caps_of(MediaType::events));
    add_pad_template(type, GST_PAD_SRC, PictureConverter::template_caps());
  }

  explicit ScopeElement(GstElement* element)
      : Described(element), signal_pad_(add_pad("sink")), events_pad_(add_pad("events")) {
    // Seeks go only to the signal's pad. Behind a tee, the same seek moves the events too.
    attach(signal_pad_);
    attach(events_pad_, false);
  }

 private:
  /// What exists only between start and stop.
  struct State {
    State(Stream& stream, const Logger& logger, InputPort::Receiver& receiver)
        : signal_input(stream, logger, receiver), events_input(stream, logger, sightings) {}

    Sightings sightings;
    InputPort signal_input, events_input;
    std::optional<Scope> scope;
    std::optional<PictureConverter> converter;
    Rate rate;
    /// The signal's EOS or SEGMENT_DONE, held until the remaining pictures are sent.
    Owned<GstEvent> end;
    GstFlowReturn flow = GST_FLOW_OK;
  };

  void start() override {
    Transform::start();
    InputPort::Receiver& receiver = *this;
    state_.emplace(stream(), logger(), receiver);
    signal_pad_.start(state_->signal_input, context());
    events_pad_.start(state_->events_input, nullptr);
    src_.start(signal_pad_.clock());
  }

  void stop() noexcept override {
    Transform::stop();
    signal_pad_.stop();
    events_pad_.stop();
    state_.reset();
  }

  void begin(const OpContext& context) override {
    const Settings chosen = settings();
    const Scope& scope = state_->scope.emplace(context, chosen);
    state_->rate = context.input.rate;
    const Rate pictures_per_s = state_->rate.times({1, scope.hop_frames()});
    signal_pad_.set_output_timing(pictures_per_s, scope.latency_frames());
    state_->converter.emplace(
        src_.offer(PictureConverter::caps_for(chosen.width, chosen.height, pictures_per_s).get()).get());
  }

  void process(const Block& block) override {
    if (values().take_change()) state_->scope->update(settings());
    state_->scope->process(block);
    send_pictures();
    src_.let_preroll();
  }

  void drain(Ending ending) override { state_->scope->end_segment(ending == Ending::end_of_stream); }

  void reset() override {
    if (state_->scope) state_->scope->reset();
    state_->end.reset();
    state_->flow = GST_FLOW_OK;
  }

  /// Sends the pictures that are ready, and after the last picture the held end event.
  void send_pictures() {
    State& state = *state_;
    const bool waits = gst_pad_is_linked(events_pad_.get()) && !signal_pad_.is_live();
    const double until_s = waits ? state.sightings.until_s : INFINITY;
    while (state.scope && state.flow == GST_FLOW_OK) {
      const auto picture = state.scope->next(state.sightings.list, until_s);
      if (!picture) break;
      auto buffer = state.converter->convert(*picture);
      stamp(buffer.get(), picture->first_frame, picture->end_frame, state.rate, signal_pad_.clock().origin());
      // In video, offsets count pictures.
      GST_BUFFER_OFFSET(buffer.get()) = GST_BUFFER_OFFSET_END(buffer.get()) = GST_BUFFER_OFFSET_NONE;
      src_.push_buffer(std::move(buffer));
      state.flow = src_.take_flow();
    }
    if (state.end && (std::isinf(until_s) || state.flow != GST_FLOW_OK)) src_.forward(std::move(state.end));
  }

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override {
    const std::scoped_lock lock(lock_);
    if (src_.is_unwanted()) return GST_FLOW_EOS;
    attempt([&] {
      pad.take(buffer);
      send_pictures();
    });
    if (has_failed()) return GST_FLOW_ERROR;
    // Returning FLUSHING because the signal is flushing would stop the events' branch for good.
    return &pad == &events_pad_ && state_->flow == GST_FLOW_FLUSHING ? GST_FLOW_OK : state_->flow;
  }

  bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event) override {
    return &pad == &events_pad_ || Transform::non_serialized_event(pad, std::move(event));
  }

  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    const bool is_signal = &pad == &signal_pad_,
               is_end = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
    const std::scoped_lock lock(lock_);
    attempt([&] {
      pad.take(event.get());
      if (is_signal && type == GST_EVENT_GAP && state_->converter) src_.let_preroll();
      if (!is_end) return;
      if (is_signal) state_->end = std::move(event);
      if (!is_signal) state_->sightings.until_s = INFINITY;
      send_pictures();
    });
    if (!is_signal || !event || type == GST_EVENT_GAP) return true;
    // Caps, tags and our own events describe the signal, and not the pictures.
    const bool describes_signal = GST_EVENT_IS_STICKY(event.get()) && !is_end &&
                                  type != GST_EVENT_STREAM_START && type != GST_EVENT_SEGMENT;
    return describes_signal || src_.forward(std::move(event));
  }

  SinkPad signal_pad_, events_pad_;
  /// Guards the state. It is held while pictures go downstream.
  std::mutex lock_;
  std::optional<State> state_;
};

const ElementRegistration<ScopeElement> scope_element;

}  // namespace
}  // namespace dsp::gst
