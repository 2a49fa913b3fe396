// dspgate: passes the events of its pad "sink" that a `Gate` allows, given the signals of its pads "enable"
// and "veto".
//
// No input blocks to wait for another, since behind a tee that would deadlock. Events wait inside the gate,
// and leave on the thread that brings the last thing that they need.
#include "core/gate/gate.h"

#include "core/device/transfers.h"
#include "core/engine/input_port.h"
#include "gst/base/transform.h"

namespace dsp::gst {
namespace {

struct GateDescription {
  using Settings = Gate::Settings;
  static constexpr About about{
      "dspgate", "Gate for a stimulator", "Filter",
      "Passes only the events that may trigger a stimulator: within a refractory time and a greatest rate, "
      "not too late, not soon after a gap or a change, and while its inputs enable and veto allow it"};
  static OptionTable<Settings> options() {
    OptionTable<Settings> table{
        flag("armed", &Settings::is_armed, "Whether any event may pass. With false, all are stopped at once"),
        number("unit", &Settings::unit, {-1, INT32_MAX},
               "The sorted unit whose spikes may pass. With -1, all events may"),
        number("refractory", &Settings::refractory_s, {0, 1e6},
               "Minimum time between two events that pass, whatever their channels, in seconds"),
        number("max-rate", &Settings::max_rate_hz, {0, 1e9},
               "Maximum rate of the events that pass, in Hz: at most max-rate times window pass in any "
               "window. 0 means no limit besides refractory"),
        number("settle", &Settings::settle_s, {0, 1e6},
               "Time for which no event passes after the start, a gap, a seek, or a change to a property of "
               "this element or of a stage before it, in seconds"),
        number(
            "max-age", &Settings::max_age_s, {0, 1e6},
            "In a live stream, the longest time from an event's frame until it passes, in seconds. It must "
            "cover the look-ahead of the stages before. 0 means no limit"),
        number("enable-level", &Settings::enable_level, {-1e30, 1e30},
               "Events pass only while all usable channels of the input named enable are at or above this "
               "level, in their unit. Set it if that input is linked"),
        number(
            "veto-level", &Settings::veto_level, {0, 1e30},
            "No event passes while the absolute value of any usable channel of the input named veto is at or "
            "above this level, in its unit. Set it if that input is linked"),
        number("veto-hold", &Settings::veto_hold_s, {0, 1e6},
               "Time for which a veto goes on after its signal has fallen below veto-level, in seconds")
            .only_with("veto-level", [](const auto& set) { return set.veto_level.has_value(); }),
    };
    for (BoundOption<Settings>& bound : table) bound.option.when = When::playing;
    table.push_back(number("window", &Settings::window_s, {0, 3600},
                           "Length of time over which max-rate is counted, in seconds"));
    return table;
  }
};

class GateElement final : public Described<Transform, GateDescription> {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, "enable", GST_PAD_SINK, caps_of(MediaType::any_signal));
    add_pad_template(type, "veto", GST_PAD_SINK, caps_of(MediaType::any_signal));
    add_pad_template(type, GST_PAD_SINK, caps_of(MediaType::events));
    add_pad_template(type, GST_PAD_SRC, caps_of(MediaType::events));
  }

  explicit GateElement(GstElement* element)
      : Described(element),
        events_(*this, add_pad("sink")),
        enable_(*this, add_pad("enable"), false),
        veto_(*this, add_pad("veto"), true) {
    attach(events_);
    attach(enable_, false);
    attach(veto_, false);
  }

 private:
  struct Input : SinkPad, InputPort::Receiver {
    Input(GateElement& element, GstPad* pad) : SinkPad(pad), owner(element), gate(element.gate_) {}

    /// The time of frame 0. Live inputs meet on the clock, and others in the recording's time.
    [[nodiscard]] Nanoseconds origin() const { return Nanoseconds(is_live() ? clock().running_origin() : 0); }
    /// If a stage upstream has changed since the last call: how much longer its frames from before may come.
    std::optional<Nanoseconds> take_change() {
      const Origin upstream = port->origin();
      if (std::exchange(changes, upstream.changes) == upstream.changes) return std::nullopt;
      return in_nanoseconds(upstream.latency_s);
    }

    [[nodiscard]] bool is_long(const Fault& loss) const {
      return loss.last_s - loss.first_s > owner.bridge_s() + 1e-7;
    }

    GateElement& owner;
    Gate& gate;
    std::optional<InputPort> port;
    std::uint64_t changes = 0;
  };

  struct EventInput final : Input {
    using Input::Input;

    void begin(const OpContext& context) override {
      gate.begin(context.input.rate, context.events);
      set_output_timing(context.input.rate, 0);
      owner.src_.configure({context.input, SampleFormat::f32, context.events, context.is_live});
    }
    void take(const Events& events) override {
      if (const auto lead = take_change()) gate.unsettle(*lead);
      Origin passed = port->origin();
      passed.replay.reset();
      if (std::exchange(sent, passed) != passed) owner.src_.set_origin(passed);
      gate.push(events, origin());
    }
    void take_faults(const Faults& faults) override {
      // A run of NaN ends in a step, from which the filters ring.
      for (const Fault& fault : faults.list) {
        if (fault.kind == Fault::Kind::held)
          gate.settle_after(fault, is_long(fault)
                                       ? HUGE_VAL
                                       : std::max(port->origin().settling_s, Fault::longest_ringing_s));
      }
      owner.src_.note(faults);
    }
    void drain(Ending /*ending*/) override { gate.interrupt(); }
    void reset() override {
      gate.flush();
      owner.end_.reset();
      sent.reset();
    }

    std::optional<Origin> sent;
  };

  struct ControlInput final : Input {
    ControlInput(GateElement& element, GstPad* pad, bool vetoes) : Input(element, pad), is_veto(vetoes) {}

    void begin(const OpContext& context) override {
      rate = context.input.rate;
      gate.control(is_veto).begin(context.input);
    }
    void process(const Block& block) override {
      Control& control = gate.control(is_veto);
      if (const auto lead = take_change()) control.unsettle(*lead, gate.rule(is_veto));
      control.set_ended(false);
      forbid_losses();
      control.push(download(owner.stream(), block.samples),
                   origin() + in_nanoseconds(rate.seconds(block.first_frame)), gate.rule(is_veto));
    }
    void take_faults(const Faults& faults) override {
      for (const Fault& fault : faults.list) {
        // A file's swings all come at its start.
        if (fault.is_made_up() || fault.kind == Fault::Kind::swing) losses.push_back(fault);
        if (fault.is_label() && fault.kind != Fault::Kind::good && fault.kind != Fault::Kind::rebuilt)
          gate.control(is_veto).forbid_until(origin() + in_nanoseconds(fault.last_s) +
                                             gate.rule(is_veto).settle);
      }
    }
    /// It waits for a block, which gives the origin. What a loss hides may have been a veto.
    void forbid_losses() {
      const Control::Rule rule = gate.rule(is_veto);
      for (const Fault& loss : std::exchange(losses, {})) {
        gate.control(is_veto).forbid(origin() + in_nanoseconds(loss.first_s),
                                     origin() + in_nanoseconds(loss.last_s) +
                                         (is_long(loss) ? std::max(rule.hold, rule.settle) : rule.hold));
      }
    }
    void drain(Ending /*ending*/) override { gate.control(is_veto).interrupt(); }
    void reset() override {
      losses.clear();
      gate.control(is_veto).clear();
      gate.control(is_veto).set_ended(false);
    }

    bool is_veto;
    Rate rate;
    std::vector<Fault> losses;
  };

  [[nodiscard]] std::array<Input*, 3> inputs() { return {&events_, &enable_, &veto_}; }

  void start() override {
    Transform::start();
    gate_.start(settings(), logger());
    in_force_ = values().current();
    base_time_.reset();
    events_.sent.reset();
    has_checked_links_ = false;
    for (Input* input : inputs()) {
      input->changes = 0;
      InputPort& port = input->port.emplace(stream(), logger(), *input);
      if (input != &events_) input->start(port, context());
    }
    events_.start(*events_.port, nullptr, [this](std::int64_t time) {
      follow_controllers(events_, time);
      apply_changes();
    });
    src_.start(events_.clock());
  }

  void stop() noexcept override {
    Transform::stop();
    for (Input* input : inputs()) {
      input->stop();
      input->port.reset();
    }
    end_.reset();
  }

  /// A level without its input, or the reverse, would leave the user trusting a veto that is not there.
  void check_links(const Settings& wanted) const {
    for (const ControlInput* input : {&enable_, &veto_}) {
      const bool is_linked = gst_pad_is_linked(input->get());
      if (is_linked == (input->is_veto ? wanted.veto_level : wanted.enable_level).has_value()) continue;
      fail(ErrorCode::settings, "the input {0} is {1}linked, but {0}-level is {2}set; give both or neither",
           GST_PAD_NAME(input->get()), is_linked ? "" : "not ", is_linked ? "not " : "");
    }
  }

  /// Each change is taken alone, so that a wrong value cannot keep the gate from being disarmed.
  void apply_changes() {
    if (!std::exchange(has_checked_links_, true)) check_links(settings_from(options(), in_force_));
    for (const std::size_t index : values().take_changes()) {
      OptionValues wanted = in_force_;
      wanted[index] = values().get(index);
      try {
        if (std::string_view(options()[index].option.name).ends_with("-level"))
          check_links(settings_from(options(), wanted));
        gate_.update(settings_from(options(), wanted));
        in_force_ = std::move(wanted);
      } catch (const Error& error) {
        values().revert(index, in_force_[index]);
        logger().warn(fmt::format("{}; the settings from before stay in force", error.what()));
      }
    }
  }

  std::optional<Gate::Now> now() {
    if (!events_.is_live()) return std::nullopt;
    const Gate::Now present{Nanoseconds(running_time()), std::chrono::steady_clock::now().time_since_epoch()};
    // The base time moves when a paused pipeline plays again.
    const GstClockTime base_time = gst_element_get_base_time(element());
    if (std::exchange(base_time_, base_time).value_or(base_time) != base_time)
      gate_.outdate(present.running_time);
    return present;
  }

  /// Sends the lists that are decided, and after the last one the held end event.
  void send_events(bool is_final = false) {
    // Sending may block, so the settings and the time are read again for each list.
    for (apply_changes(); const auto events = gate_.next(now(), is_final); apply_changes())
      src_.push(*events);
    if (!end_ || gate_.is_waiting()) return;
    logger().inform(gate_.summary());
    src_.forward(std::move(end_));
  }

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override {
    const std::scoped_lock lock(lock_);
    if (src_.is_unwanted()) return GST_FLOW_EOS;
    attempt([&] {
      apply_changes();
      const auto time = pad.take(buffer);
      send_events();
      if (&pad == &events_) src_.let_preroll(time.value_or(0));
    });
    return &pad == &events_ || has_failed() ? take_flow() : GST_FLOW_OK;
  }

  bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event) override {
    return &pad != &events_ || Transform::non_serialized_event(pad, std::move(event));
  }

  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    const bool is_main = &pad == &events_, is_end = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
    const std::scoped_lock lock(lock_);
    attempt([&] {
      // What waits has to leave in its own format and segment.
      if (is_main && gate_.is_waiting() && (type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT))
        send_events(true);
      pad.take(event.get());
      if (is_main && is_end) end_ = std::move(event);
      if (!is_main && is_end) gate_.control(&pad == &veto_).set_ended(true);
      if (is_end) send_events(is_main && events_.is_live());
    });
    return !is_main || !event || SinkPad::is_format_event(event.get()) || src_.forward(std::move(event));
  }

  Gate gate_;
  EventInput events_;
  ControlInput enable_, veto_;
  /// Guards all but the pads. It is held while events go downstream.
  std::mutex lock_;
  OptionValues in_force_;
  bool has_checked_links_ = false;
  std::optional<GstClockTime> base_time_;
  /// The events' EOS or SEGMENT_DONE, held until nothing waits.
  Owned<GstEvent> end_;
};

const ElementRegistration<GateElement> gate_element;

}  // namespace
}  // namespace dsp::gst
