// Runs one stage on a stream, and does all for it that is not arithmetic: it converts the samples, makes the
// op anew when the format changes, drains it at gaps and ends, and applies options that have changed.
//
// Each of the plugin's filters is a runner between two pads. `Chain` joins runners without GStreamer.
#pragma once

#include "core/engine/input_port.h"
#include "core/engine/live/crossfade.h"
#include "core/engine/markers/held_input.h"
#include "core/engine/option_store.h"
#include "core/engine/output_port.h"
#include "core/engine/registry.h"

namespace dsp {

class Runner final : public Consumer, private InputPort::Receiver {
 public:
  struct Environment {
    Stream& stream;
    Logger logger;
    /// See `OpContext::own_files`.
    std::shared_ptr<OwnFiles> own_files;
    /// Called when `latency_frames` or `output_rate` may have changed, before any output follows.
    std::function<void()> on_timing = [] {};
    /// Is told how far each new op looks ahead, and may throw to refuse it.
    std::function<void(double look_ahead_s, bool is_live)> approve = [](double, bool) {};
    /// For the copy of a stage in a replay: the original's model, and what its next element insisted on.
    std::optional<std::any> model;
    OutputConstraints constraints;
    /// If set, it is given the op's `model` before the first output, and whenever that changes.
    std::function<void(const std::any&)> on_learned;
    /// See `OpContext::markers`. Call `release` after each change to it.
    std::shared_ptr<MarkerFeed> markers;
  };

  /// `options` has the stage's options, and has been started. It and `next` must outlive the runner.
  Runner(const StageInfo& stage, OptionStore& options, Environment environment, Consumer& next);

  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override { input_.push(events); }
  bool jump(std::int64_t expected_frame, std::int64_t next_frame) override {
    return input_.jump(expected_frame, next_frame);
  }
  [[nodiscard]] bool wants_faults() const override { return has_use_for_faults(); }
  [[nodiscard]] bool lists_faults() const override { return feeds_file(); }
  void set_origin(const Origin& origin) override;
  void note(const Faults& faults) override { input_.note(faults); }
  void end_segment(Ending ending) override;
  void flush() override;

  /// Runs the op on the input whose markers have come, or with `is_final` on all that waits for them.
  void release(bool is_final = false);
  [[nodiscard]] bool awaits_markers() const { return !held_.empty(); }
  [[nodiscard]] Timing timing() const { return input_.origin().timing; }

  /// Whether a format has come. The next four need that.
  [[nodiscard]] bool is_configured() const { return op_ != nullptr; }
  [[nodiscard]] Rate output_rate() const { return op_->output().rate; }
  /// The most frames of input by which a live output trails.
  [[nodiscard]] std::size_t latency_frames() const {
    return std::max(op_->latency_frames(), fade_ ? fade_->latency_frames() : 0) +
           (environment_.markers ? op_->marker_wait().lead_frames : 0);
  }
  [[nodiscard]] double latency_s() const {
    return input_rate_.seconds(static_cast<std::int64_t>(latency_frames()));
  }
  [[nodiscard]] Response response() const { return op_->response(); }

 private:
  using FaultQueue = std::shared_ptr<std::vector<Fault>>;
  struct Successor {
    std::unique_ptr<Op> op;
    FaultQueue faults;
  };

  void amend(ChannelTable& stored) const override;
  void begin(const OpContext& context) override;
  void process(const Block& block) override { admit(block); }
  void take(const Events& events) override { admit(events); }
  void drain(Ending ending) override { admit(ending); }
  /// Runs the op on it, once its markers have come.
  template <class Item>
  void admit(const Item& item) {
    if (!environment_.markers) return run(item);
    held_.add(item);
    release();
  }
  void run(const Block& block);
  void run(const Events& events);
  void run(Ending ending);
  void reset() override;
  [[nodiscard]] bool has_use_for_faults() const override;
  [[nodiscard]] bool feeds_file() const override { return !output_.holds_events() && next_.lists_faults(); }
  void take_faults(const Faults& faults) override;
  void wait(std::int64_t first_frame) override { output_.end_block(first_frame); }
  void tell_news();
  void apply_changes();
  /// Gives the op these values, or makes `successor` with them. Returns the reason if they are refused.
  std::optional<std::string> attempt(const OptionValues& values, Successor& successor);
  void fade_to(Successor successor);
  void end_fade();
  void announce_change();
  void announce_origin();
  /// Adds to `passed` what a loss in the input means for the output.
  void pass_on_loss(const Fault& fault, Faults& passed);

  const StageInfo& stage_;
  OptionStore& options_;
  Environment environment_;
  Consumer& next_;
  std::shared_ptr<Losses> losses_ = std::make_shared<Losses>();
  InputPort input_;
  HeldInput held_;
  OutputPort output_;
  std::optional<OpContext> context_;
  std::unique_ptr<Op> op_;
  /// The values that `op_` runs with.
  OptionValues values_;
  std::uint64_t changes_ = 0;
  /// While it exists, it runs `op_` and the op before, and further changes wait.
  std::optional<Crossfade> fade_;
  bool has_had_data_ = false, is_in_segment_ = false;
  Rate input_rate_;
  OutputConstraints constraints_;
  /// The faults for `op_`, and for the op that fades out.
  FaultQueue faults_ = std::make_shared<std::vector<Fault>>(), fading_faults_;
  /// The latest word on each channel's outages, for an op that starts in the middle of one.
  std::map<std::pair<std::int32_t, Fault::Kind>, Fault> outages_;
  /// For a stage that changes the channels: each input channel's index in the output, if it is there.
  std::vector<std::optional<std::int32_t>> passed_channels_;
};

}  // namespace dsp
