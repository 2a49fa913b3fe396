// The base class of ops that calibrate: they learn from their input before they can work.
//
// If the input can be replayed, the op by default learns from pieces of the whole recording. Otherwise it
// learns from the stream's first seconds. It holds those frames and processes them once it has learned, but
// in a live stream it drops them, since a late result is worse than none. What it has learned stays in use
// after gaps and resets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/frame_queue.h"
#include "core/engine/op.h"
#include "core/engine/upstream/replay.h"
#include "core/io/file/parameter_file.h"
#include "core/stages/base/calibration_filter.h"

namespace dsp {

struct LearningSettings {
  static constexpr double usual_calibration_s = 2;

  /// Empty unless the user asked to learn from the start of the stream.
  std::optional<double> calibration_s;
  std::string save_file;
  bool overwrite = false;

  /// How long to learn from the start of the stream.
  [[nodiscard]] double opening_s() const { return calibration_s.value_or(usual_calibration_s); }
  /// The replay to learn from instead, or null.
  [[nodiscard]] const Replay* replay(const OpContext& context) const {
    return calibration_s || context.is_live ? nullptr : context.origin->replay.get();
  }
  [[nodiscard]] Destination destination(const OpContext& context) const {
    return {"save-file", save_file, overwrite, context.own_files};
  }
};

struct CalibrationSettings : LearningSettings {
  /// Whether to leave out what `CalibrationFilter` finds. Flat pieces then do not count towards
  /// `calibration_s`.
  bool screen = true;
};

class CalibratedOp : public Op {
 public:
  void process(const Block& block, Output& output) final;
  void drain(Ending ending, Output& output) final;
  void reset() final;

 protected:
  /// What the calibration filter leaves out: flat pieces and artefacts, or only flat pieces. The second suits
  /// an op that tolerates artefacts and needs consecutive frames.
  enum class Screening { all, only_flat };

  /// `is_given` says that the op has loaded its parameters from a file, and so skips the calibration.
  CalibratedOp(const OpContext& context, const CalibrationSettings& settings, bool is_given,
               Screening screening = Screening::all);

  /// Whether `learn` will be called.
  [[nodiscard]] bool learns() const { return frames_.has_value(); }
  /// Learns from at least one frame. Returns false, with a warning, if they are too few.
  virtual bool learn(const Block& frames) = 0;
  /// For `learn`, in a stage that reads faults: those that came with its frames.
  [[nodiscard]] const std::vector<Fault>& faults_of_calibration() const {
    return gathered_ ? gathered_->faults : *context().faults;
  }
  /// In a replay, it takes the place of `learn`, and is given what the original's `model` returned.
  virtual void adopt(const std::any& model) = 0;
  /// The pieces of a recording of that length to learn from.
  [[nodiscard]] virtual Replay::Pieces pieces_of(double recorded_s) const;
  /// The parameters that were learned or loaded, in the layout of `save_file`.
  [[nodiscard]] virtual Array learned() const = 0;
  /// Once the calibration is over, `process` calls `apply`, `drain` calls `end_segment`, and `reset` calls
  /// `forget_segment`.
  virtual void apply(const Block& block, Output& output) = 0;
  virtual void end_segment(Output& /*output*/) {}
  virtual void forget_segment() {}
  /// Called with the frames of a live stream that the calibration used. They never reach `apply`.
  virtual void skip(const Block& /*dropped*/) {}
  /// Called at the end of `process` and of `drain`, for an op that collects its results before it outputs
  /// them.
  virtual void block_done(const Block& /*block*/, Output& /*output*/) {}
  virtual void segment_done(Output& /*output*/) {}
  /// Called after the stream's last segment.
  virtual void stream_done() {}

 private:
  /// Consecutive frames that are held, and whether a gap follows them.
  struct Held {
    std::int64_t first_frame;
    std::size_t frames;
    bool ends_segment = false;
  };

  void hold(const Block& block);
  /// Whether enough frames are held to learn from. It first raises the target by the number of flat frames.
  bool has_enough();
  void finish_learning(Output& output);
  /// Leaves the op as it was if the replay gives nothing.
  void learn_from(const Replay& replay);
  /// The frames without those that are flat, artefacts or lost. `places` say where they lie in the stream.
  [[nodiscard]] Block sound_frames(const Block& frames, const Spans& places, const Losses& losses);
  void save();
  [[nodiscard]] std::size_t max_held_frames() const;

  CalibrationSettings settings_;
  /// The number of frames to learn from, and the number to hold: the same plus the flat frames.
  std::size_t wanted_frames_ = 0, target_frames_ = 0;
  std::optional<CalibrationFilter> filter_;
  bool has_learned_;
  bool is_saved_ = false, has_begun_ = false, must_adopt_;
  /// The held frames. The queue exists until the calibration is over.
  std::optional<FrameQueue> frames_;
  std::vector<Held> held_;
  /// What the replay gave. It is kept until that frame, so that a later stage that learns can start from it.
  std::shared_ptr<const Replay::Gathered> gathered_;
  std::int64_t keeps_gathered_until_ = 0;
  std::size_t largest_block_ = 1;
};

}  // namespace dsp
