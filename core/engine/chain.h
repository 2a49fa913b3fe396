// Runs a linear line of stages without GStreamer, and gives the same bytes as a pipeline of those elements.
//
//   Chain chain(parse_launch_line("dspiir highpass=300 ! dspdetect"), stream, logger, results);
//   chain.configure(format);
//   chain.push({.first_frame = 0, .borrowed = samples});
//   chain.end_segment(Ending::end_of_stream);
#pragma once

#include "core/engine/launch_line.h"

namespace dsp {

/// Each error and warning starts with the name of its stage.
class Chain final : public Consumer {
 public:
  /// The last stage's output goes to `results`, which must outlive the chain.
  Chain(const std::vector<StageSpec>& stages, Stream& stream, const Logger& logger, Consumer& results);
  ~Chain() override;

  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  [[nodiscard]] bool wants_faults() const override;
  void set_origin(const Origin& origin) override;
  void note(const Faults& faults) override;
  void end_segment(Ending ending) override;
  void flush() override;

  /// Changes an option from the next block on. Any thread may call it. Throws if the option may not change
  /// while playing.
  void set(std::string_view stage_name, std::string_view option, const OptionValue& value);

  /// A stage's share of the chain's delay.
  struct Delay {
    std::string stage;
    double look_ahead_s, window_s, group_delay_s;
  };
  /// This and the next need `configure`.
  [[nodiscard]] std::vector<Delay> delays() const;
  /// The longest time by which a live output trails the input.
  [[nodiscard]] double latency_s() const;
  /// The stages, each with its model once it has put something out. A chain of these neither learns nor
  /// saves.
  [[nodiscard]] std::vector<StageSpec> learned() const;

 private:
  class Link;

  /// One for each stage, and a last one for `results`.
  std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace dsp
