// Gives a stage its input again, from anywhere in the recording.
//
// A replay is a private reader, and private copies of the stages upstream with the same settings and models.
// The pipeline's own stream is untouched, which a seek could not promise behind a tee.
#pragma once

#include "core/engine/launch_line.h"
#include "core/io/recording.h"

namespace dsp {

/// It never changes, so any thread may use it.
class Replay {
 public:
  using Opener = std::function<std::shared_ptr<const Recording>()>;

  /// Stretches of one length, spread over the recorded time. If they add up to that, they are all of it.
  struct Pieces {
    std::size_t count;
    double each_s;
    bool operator==(const Pieces&) const = default;
  };

  /// Passes some spans on to a consumer, a little at a time. Its replay must outlive it.
  class Player {
   public:
    virtual ~Player() = default;
    /// Returns false once it has nothing left. It must not be called again then.
    virtual bool advance() = 0;
    /// Keeps what was read last, so that another player need not read it again.
    [[nodiscard]] virtual std::shared_ptr<const void> samples() const { return nullptr; }
  };

  /// Where a replay begins: a recording, or several replays that are merged.
  class Source {
   public:
    virtual ~Source() = default;
    /// The player only pushes blocks of `format`. No margin that it adds is longer than `margin_limit_s`.
    [[nodiscard]] virtual std::unique_ptr<Player> open(const Spans& spans, double margin_limit_s,
                                                       Stream& stream, Consumer& next) const = 0;

    StreamFormat format;
    /// The frames that it has.
    Spans segments;
    /// Those that were bridged before the recording was written.
    std::vector<Fault> losses;
    /// The part of an `Origin` that it sees to itself.
    double latency_s = 0, settling_s = 0;
  };

  /// The pieces of a signal, one after the other in one block.
  struct Gathered {
    Signal signal;
    Block frames;
    /// Where these frames lie in the signal.
    Spans spans;
    /// Those that a stage upstream has had looked for.
    std::vector<Fault> faults;
  };

  /// A replay of the channels `select` of `recording`. `open` gives a reader of its own for the same file.
  Replay(const Recording& recording, Opener open, std::string_view select);
  explicit Replay(std::shared_ptr<const Source> source);

  /// The replay of that stage's output. `window_s` is the input that one of its output frames needs after
  /// the frame's own time, if it changes the rate. `is_framewise` says that each output frame comes from its
  /// input frame alone, and has as many channels.
  [[nodiscard]] std::shared_ptr<const Replay> followed_by(StageSpec stage, double window_s,
                                                          bool is_framewise = false) const;

  /// The recording's length without its gaps.
  [[nodiscard]] double recorded_s() const;
  /// The recording's segments, as frames at that rate.
  [[nodiscard]] Spans segments_at(Rate rate) const;

  /// Passes the pieces to `results`, in order, as stored blocks or events. `origin` is that of the stage that
  /// asks. A piece that cannot be read is left out. As long as the return value is kept, another stage that
  /// asks for the same pieces does not have them read again.
  [[nodiscard]] std::shared_ptr<const void> play(Pieces pieces, const Origin& origin, Stream& stream,
                                                 Consumer& results) const;

  /// The same for a signal, as one block. As long as the result is kept, a later stage that asks for the same
  /// pieces starts from these frames, if only framewise stages lie in between. It gets the same bytes either
  /// way.
  [[nodiscard]] std::shared_ptr<const Gathered> gather(Pieces pieces, const Origin& origin,
                                                       Stream& stream) const;

  /// A player of the spans `wanted`, which are frames at `rate`. It configures `results`, and ends its
  /// stream. The filters get a margin of at most `margin_limit_s` in which to settle.
  [[nodiscard]] std::unique_ptr<Player> open(const Spans& wanted, Rate rate, const Origin& origin,
                                             double margin_limit_s, Stream& stream, Consumer& results) const;

 private:
  struct Shelf;

  std::shared_ptr<const Source> source_;
  std::vector<StageSpec> stages_;
  double window_s_ = 0;
  /// The input of the latest stage with a model, if that stage and all after it are framewise.
  std::shared_ptr<const Replay> learner_input_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace dsp
