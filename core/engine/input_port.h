// Turns a stream as it arrives into what an op takes: blocks of floats on the device, or events, in segments
// of consecutive frames.
#pragma once

#include "core/engine/consumer.h"
#include "core/engine/uploader.h"

namespace dsp {

class InputPort final : public Consumer {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    /// May correct the channel table, before the samples are converted by its gains.
    virtual void amend(ChannelTable& /*stored*/) const {}
    /// Comes before the first block, and again when the signal changes. No segment is open then.
    virtual void begin(const OpContext& context) = 0;
    virtual void process(const Block& /*block*/) {}
    virtual void take(const Events& /*events*/) {}
    virtual void drain(Ending /*ending*/) {}
    virtual void reset() {}
  };

  InputPort(Stream& stream, Logger logger, Receiver& receiver)
      : stream_(stream), logger_(std::move(logger)), receiver_(receiver) {}

  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  void jump(std::int64_t expected_frame, std::int64_t next_frame) override;
  void set_flat_channels(const Names& names) override { *entered_flat_ = names; }
  void end_segment(Ending ending) override;
  void flush() override;

 private:
  /// Notes that these frames come next, and ends the segment if they do not continue it.
  void advance(std::int64_t first_frame, std::int64_t end_frame);
  [[nodiscard]] Block to_block(const StoredBlock& stored);

  Stream& stream_;
  Logger logger_;
  Receiver& receiver_;
  std::optional<StreamFormat> format_;
  /// Only for a signal.
  std::optional<Uploader> uploader_;
  /// Whether floats on the device are already what the uploader would make of them.
  bool is_physical_ = false;
  std::shared_ptr<Names> entered_flat_ = std::make_shared<Names>();
  /// Empty while no segment is open.
  std::optional<std::int64_t> next_frame_;
};

}  // namespace dsp
