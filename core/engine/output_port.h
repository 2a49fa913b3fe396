// Passes an op's results to the next consumer: blocks as they are or in a chosen sample format, and events
// gathered into one list for each block of input.
#pragma once

#include "core/engine/consumer.h"
#include "core/engine/downloader.h"

namespace dsp {

class OutputPort final : public Output {
 public:
  /// It forgets the `losses` that the output has passed. Unless `keeps_lost`, it drops the events within
  /// them.
  explicit OutputPort(Consumer& next, std::shared_ptr<Losses> losses = std::make_shared<Losses>(),
                      bool keeps_lost = false)
      : next_(next), losses_(std::move(losses)), keeps_lost_(keeps_lost) {}

  /// `context.input` and `context.events` describe what will be put. Without `storage`, a signal stays on
  /// the device.
  void configure(const OpContext& context, const std::optional<Storage>& storage = {});

  [[nodiscard]] bool holds_events() const { return format_.holds_events(); }

  void put(Block block) override;
  void put(Events events) override;
  void tell_table(const ChannelTable& table) override;
  void note(const Faults& faults) override {
    if (!faults.list.empty()) next_.note(faults);
  }
  /// Announces the format again if it is one of events, and had another number of units.
  void tell_units(std::size_t units);
  /// Has `work` done once, before the next block or list of events is passed on.
  void before_next_output(std::function<void()> work) { before_output_ = std::move(work); }

  /// After each block of input, which began at that frame. A stream of events then sends one list, which may
  /// be empty.
  void end_block(std::int64_t first_frame);
  /// After the op was drained.
  void end_segment(Ending ending);
  /// Drops the events that were not yet sent.
  void flush();

 private:
  void send_events();
  void prepare_output();

  Consumer& next_;
  std::shared_ptr<Losses> losses_;
  bool keeps_lost_;
  std::function<void()> before_output_;
  StreamFormat format_;
  std::optional<Downloader> downloader_;
  std::optional<Events> events_;
  /// Where the last list of events ended.
  std::optional<std::int64_t> events_end_;
};

}  // namespace dsp
