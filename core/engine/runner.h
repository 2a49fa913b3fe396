// Runs one stage on a stream, and does all for it that is not arithmetic: it converts the samples, makes the
// op anew when the format changes, drains it at gaps and ends, and gives it options that have changed.
//
// Each of the plugin's filters is a runner between two pads. `Chain` joins runners without GStreamer.
#pragma once

#include "core/engine/input_port.h"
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
    /// For the copy of a stage in a replay: the original's model, and what its next element insisted on.
    std::optional<std::any> model;
    OutputConstraints constraints;
    /// If set, it is given the op's `model` before the first output.
    std::function<void(const std::any&)> on_learned;
  };

  /// `options` has the stage's options, and has been started. It and `next` must outlive the runner.
  Runner(const StageInfo& stage, OptionStore& options, Environment environment, Consumer& next);

  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override { input_.push(events); }
  void jump(std::int64_t expected_frame, std::int64_t next_frame) override {
    input_.jump(expected_frame, next_frame);
  }
  [[nodiscard]] bool wants_faults() const override { return has_use_for_faults(); }
  void set_origin(const Origin& origin) override;
  void note(const Faults& faults) override { input_.note(faults); }
  void end_segment(Ending ending) override;
  void flush() override;

  /// Whether a format has come. The next two need that.
  [[nodiscard]] bool is_configured() const { return op_ != nullptr; }
  [[nodiscard]] Rate output_rate() const { return op_->output().rate; }
  /// The most frames of input by which a live output trails.
  [[nodiscard]] std::size_t latency_frames() const { return op_->latency_frames(); }

 private:
  void amend(ChannelTable& stored) const override;
  void begin(const OpContext& context) override;
  void process(const Block& block) override;
  void take(const Events& events) override;
  void drain(Ending ending) override;
  void reset() override;
  [[nodiscard]] bool has_use_for_faults() const override;
  void take_faults(const Faults& faults) override;
  void wait(std::int64_t first_frame) override { output_.end_block(first_frame); }
  void apply_changes();
  void announce_origin();

  const StageInfo& stage_;
  OptionStore& options_;
  Environment environment_;
  Consumer& next_;
  InputPort input_;
  OutputPort output_;
  std::unique_ptr<Op> op_;
  bool has_had_data_ = false;
  Rate input_rate_;
  OutputConstraints constraints_;
  std::shared_ptr<std::vector<Fault>> faults_ = std::make_shared<std::vector<Fault>>();
  /// For a stage that changes the channels: each input channel's index in the output, if it is there.
  std::vector<std::optional<std::int32_t>> passed_channels_;
};

}  // namespace dsp
