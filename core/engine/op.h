// An op is the arithmetic of a stage: blocks or events go in, and blocks or events come out.
//
// Its constructor throws if the settings do not suit the input. If it has a method `update` and that throws,
// the op goes on as before. One thread at a time uses an op. `stage.h` makes a stage of it.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/base/logger.h"
#include "core/device/pool.h"
#include "core/device/stream.h"
#include "core/engine/upstream/origin.h"
#include "core/signal/block.h"
#include "core/signal/channel_table.h"
#include "core/signal/events.h"
#include "core/signal/losses.h"

namespace dsp {

class MarkerFeed;
class OwnFiles;

/// What the next element insists on, for an op that can choose its output's shape.
struct OutputConstraints {
  std::optional<std::size_t> channels;
  std::optional<Rate> rate;
  /// Whether the rate came as a fraction. Otherwise any rate that rounds to it will do.
  bool is_rate_exact = false;
};

/// All that an op is given besides its settings.
struct OpContext {
  Stream& stream;
  /// In physical units: gains are 1 and offsets 0.
  Signal input;
  /// Whether results are wanted as early as possible, rather than as cheaply.
  bool is_live = false;
  Logger logger;
  /// For an op that takes events.
  EventKind events;
  /// It is known once the first block has come.
  std::shared_ptr<const Origin> origin = std::make_shared<Origin>();
  /// For a stage with `reads_faults`: those that have come, until the op takes them out.
  std::shared_ptr<std::vector<Fault>> faults = std::make_shared<std::vector<Fault>>();
  /// Those of the frames that the op has yet to put out. No event is passed on from within them.
  std::shared_ptr<const Losses> losses = std::make_shared<Losses>();
  OutputConstraints constraints;
  /// The files that this stage has made, and so may replace without `overwrite`.
  std::shared_ptr<OwnFiles> own_files;
  /// In a replay: the `model` of the op that this one copies. The copy neither learns nor saves.
  std::optional<std::any> model;
  /// If the signal has changed: the `model` of the op that this one replaces.
  std::any predecessor;
  /// For a stage with `takes_markers`, if that input is linked.
  std::shared_ptr<MarkerFeed> markers;
};

/// Where an op's results go. One call of an op may put nothing, or several times. Blocks are never empty.
class Output {
 public:
  virtual ~Output() = default;
  virtual void put(Block block) = 0;
  virtual void put(Events events) = 0;
  /// What follows has this table, of as many channels.
  virtual void tell_table(const ChannelTable& /*table*/) {}
  /// Faults that the op has found or causes, before the frames that they concern.
  virtual void note(const Faults& /*faults*/) {}
};

/// Why a segment, a stretch of consecutive frames, is over.
enum class Ending { gap, end_of_stream };

/// How an op spreads its input over time, in frames of the input.
struct Response {
  /// The frames from which one output is computed. It is 0 where there is no such number.
  double window_frames = 0;
  /// How much later a feature stands in the output than in the input, averaged over the pass band.
  double group_delay_frames = 0;

  /// Of a measure, whose output has the time of its window's first frame.
  static Response of_measure(std::size_t window_frames) {
    return {static_cast<double>(window_frames), (1 - static_cast<double>(window_frames)) / 2};
  }
};

/// How an op's input waits for the markers of its second input.
struct MarkerWait {
  /// A frame waits for the markers up to this many frames after it.
  std::size_t lead_frames = 0;
  /// In a live stream it waits no longer than this.
  double longest_s = 0;
};

class Op {
 public:
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  virtual ~Op() = default;

  /// The signal that comes out, or that the events refer to. Its shape is known from the start.
  [[nodiscard]] const Signal& output() const { return output_; }
  /// The layout of `Events::more`, in the notation of `event_fields`: "onset:<i8".
  [[nodiscard]] virtual std::string more_fields() const { return {}; }
  /// For `EventKind::units`.
  [[nodiscard]] virtual std::size_t units() const { return context_.events.units; }
  /// The most frames of input by which a live output trails.
  [[nodiscard]] virtual std::size_t latency_frames() const { return 0; }
  /// The frames of input after which the response to a step has died away.
  [[nodiscard]] virtual std::size_t settling_frames() const { return 0; }
  [[nodiscard]] virtual Response response() const { return {}; }
  [[nodiscard]] virtual MarkerWait marker_wait() const { return {}; }
  /// 360 if the output is a phase in degrees, and 0 if it does not wrap around.
  [[nodiscard]] virtual double output_period() const { return 0; }
  /// The channels of its output into which it mixes this fault of one channel, or `Fault::all_channels`.
  [[nodiscard]] virtual std::vector<std::int32_t> outputs_showing(const Fault& /*fault*/) { return {}; }
  /// For an op that keeps its channels: whether it replaces the channel of this fault by its neighbours.
  [[nodiscard]] virtual bool rebuilds(const Fault& /*fault*/) { return false; }
  /// What the op has learned, once it has put something out.
  [[nodiscard]] virtual std::any model() const { return {}; }

  /// Whether `model` has changed since the last call, in an op that goes on learning.
  virtual bool take_news() { return false; }

  /// `block` is not empty, and follows the last one unless the op was drained or reset in between.
  virtual void process(const Block& block, Output& output) = 0;
  /// In its place, for an op that takes events.
  virtual void take(const Events& /*events*/, Output& /*output*/) {}
  /// Puts out what was held back. The next block starts a new segment.
  virtual void drain(Ending /*ending*/, Output& /*output*/) {}
  /// Forgets what was held back, but not what was learned. The next block starts a new segment.
  virtual void reset() {}
  /// Prepares to replace an op of the same stage in the middle of a segment. Returns the frames of input that
  /// it then needs before its output is right.
  virtual std::size_t take_over(const Op& /*old*/) { return settling_frames(); }

 protected:
  explicit Op(const OpContext& context)
      : device_(context.stream.device().shared_from_this()),
        context_(context),
        output_(context.input),
        pool_(*device_) {}

  [[nodiscard]] const OpContext& context() const { return context_; }
  [[nodiscard]] const Signal& input() const { return context_.input; }
  [[nodiscard]] Stream& stream() const { return context_.stream; }
  [[nodiscard]] Device& device() const { return *device_; }
  /// For the constructor to describe an output that differs from the input.
  Signal& declared_output() { return output_; }

  /// An uninitialised block of the output's width, from the op's own pool.
  Block new_block(std::int64_t first_frame, std::size_t frames) {
    return {pool_.take<float>(frames * output_.channels()), output_.channels(), first_frame};
  }

 private:
  std::shared_ptr<Device> device_;
  OpContext context_;
  Signal output_;
  Pool pool_;
};

}  // namespace dsp
