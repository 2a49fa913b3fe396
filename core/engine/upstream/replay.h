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
  };

  /// A replay of the channels `select` of `recording`. `open` gives a reader of its own for the same file.
  Replay(const Recording& recording, Opener open, std::string_view select);

  /// The replay of that stage's output. `window_s` is the input that one of its output frames needs after
  /// the frame's own time, if it changes the rate.
  [[nodiscard]] std::shared_ptr<const Replay> followed_by(StageSpec stage, double window_s) const;

  /// The recording's length without its gaps.
  [[nodiscard]] double recorded_s() const;

  /// Passes the pieces to `results`, in order, as stored blocks or events. `origin` is that of the stage that
  /// asks. A piece that cannot be read is left out. As long as the return value is kept, another stage that
  /// asks for the same pieces does not have them read again.
  [[nodiscard]] std::shared_ptr<const void> play(Pieces pieces, const Origin& origin, Stream& stream,
                                                 Consumer& results) const;

 private:
  struct Source;

  std::shared_ptr<Source> source_;
  std::vector<StageSpec> stages_;
  double window_s_ = 0;
};

}  // namespace dsp
