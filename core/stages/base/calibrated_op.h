// The base class of ops that calibrate: they learn from the first seconds of their input before they can
// work.
//
// From a file, the op holds those frames and processes them once it has learned. In a live stream it drops
// them, since a late result is worse than none. What it has learned stays in use after gaps and resets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/frame_queue.h"
#include "core/engine/op.h"
#include "core/io/file/parameter_file.h"
#include "core/stages/base/calibration_filter.h"

namespace dsp {

struct LearningSettings {
  double calibration_s = 2;
  std::string save_file;
  bool overwrite = false;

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

  /// Learns from at least one frame. Returns false, with a warning, if they are too few.
  virtual bool learn(const Block& frames) = 0;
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
  void save();

  CalibrationSettings settings_;
  /// The number of frames to learn from, and the number to hold: the same plus the flat frames.
  std::size_t wanted_frames_ = 0, target_frames_ = 0;
  std::optional<CalibrationFilter> filter_;
  bool has_learned_;
  bool is_saved_ = false;
  /// The held frames. The queue exists until the calibration is over.
  std::optional<FrameQueue> frames_;
  std::vector<Held> held_;
  std::size_t largest_block_ = 1;
};

}  // namespace dsp
