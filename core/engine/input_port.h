// Turns a stream as it arrives into what an op takes: blocks of floats on the device, or events, in segments
// of consecutive frames. Where samples enter, it bridges short losses, and tells of them and of gaps in
// `Faults`, so that no later port bridges or warns again.
#pragma once

#include "core/engine/consumer.h"
#include "core/engine/uploader.h"
#include "core/engine/upstream/bridge.h"
#include "core/engine/upstream/fault_watch.h"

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
    /// Whether the port is to look for faults, if no stage upstream does.
    [[nodiscard]] virtual bool has_use_for_faults() const { return false; }
    /// The same, for `Origin::is_watched_for_files`.
    [[nodiscard]] virtual bool feeds_file() const { return false; }
    virtual void take_faults(const Faults& /*faults*/) {}
    /// Takes the place of `process` or `take` for a block that is held back, or a list that covers no frames.
    virtual void wait(std::int64_t /*first_frame*/) {}
  };

  InputPort(Stream& stream, Logger logger, Receiver& receiver)
      : stream_(stream), logger_(std::move(logger)), receiver_(receiver) {}

  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  bool jump(std::int64_t expected_frame, std::int64_t next_frame) override;
  void set_origin(const Origin& origin) override { *origin_ = origin; }
  void note(const Faults& faults) override;
  void end_segment(Ending ending) override;
  void flush() override;

  /// Passes on the block that the search for faults may still hold.
  void release();
  /// With `is_watched` also if this port looks for faults, and with a `source_rate`.
  [[nodiscard]] Origin origin() const;

 private:
  /// Notes that these frames come next, and ends the segment if they do not continue it. Returns the first of
  /// the frames before them that are to be bridged, or else `first_frame`.
  std::int64_t advance(std::int64_t first_frame, std::int64_t end_frame);
  /// Whether a port upstream has told of a gap between these frames. That gap is then forgotten.
  bool take_known_gap(std::int64_t expected_frame, std::int64_t next_frame);
  void tell(std::vector<Fault> faults);
  /// Warns of the losses that were only counted.
  void report();
  /// Passes on a block of the uploader, after its losses.
  void pass_on_converted(const Block& block);
  /// `lost` are its frames that were made up on all channels.
  void pass_on(const Block& block, const Spans& lost = {});
  void pass_on(FaultWatch::Checked checked);

  Stream& stream_;
  Logger logger_;
  Receiver& receiver_;
  std::optional<StreamFormat> format_;
  /// Only for a signal.
  std::optional<Uploader> uploader_;
  std::optional<Bridge> bridge_;
  /// Whether the latest block went through the uploader, and so can start a bridge.
  bool can_bridge_ = false;
  std::vector<Fault> known_gaps_;
  /// Whether floats on the device are already what the uploader would make of them.
  bool is_physical_ = false;
  std::shared_ptr<Origin> origin_ = std::make_shared<Origin>();
  /// Whether to watch is decided at the format's first block.
  bool is_watch_decided_ = false, watches_for_files_ = false;
  std::optional<FaultWatch> watch_;
  /// Empty while no segment is open.
  std::optional<std::int64_t> next_frame_;
};

}  // namespace dsp
