// An op that learns from the first seconds of its input before it can work.
//
// From a file it holds those frames, and works on them too once it has learned. When live it drops them,
// since a late result is worse than none. What it learned survives gaps and resets.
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
  /// Where to write what was learned.
  std::string save_file;
  bool overwrite = false;

  [[nodiscard]] Destination destination(const OpContext& context) const {
    return {"save-file", save_file, overwrite, context.own_files};
  }
};

struct CalibrationSettings : LearningSettings {
  /// Whether to pass over what `CalibrationFilter` finds. Flat stretches do not count towards the
  /// calibration.
  bool screen = true;
};

class CalibratedOp : public Op {
 public:
  void process(const Block& block, Output& output) final;
  void drain(Ending ending, Output& output) final;
  void reset() final;

 protected:
  /// An op that is not misled by artefacts keeps its frames in one piece.
  enum class Screening { all, only_flat };

  /// `is_given` if the op has loaded what it would otherwise learn.
  CalibratedOp(const OpContext& context, const CalibrationSettings& settings, bool is_given,
               Screening screening = Screening::all);

  /// Learns from at least one frame. Returns false, with a warning, if they are too few.
  virtual bool learn(const Block& frames) = 0;
  /// What was learned or loaded, as `save_file` holds it.
  [[nodiscard]] virtual Array learned() const = 0;
  /// The parts of `process`, `drain` and `reset` once learning is over.
  virtual void apply(const Block& block, Output& output) = 0;
  virtual void end_segment(Output& /*output*/) {}
  virtual void forget_segment() {}
  /// These frames of a live stream went into learning, and will never be applied.
  virtual void skip(const Block& /*dropped*/) {}
  /// For an op that gathers its results: the last thing that `process` and `drain` do.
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
  /// Whether enough is held. Otherwise it makes up for the frames that were flat.
  bool has_enough();
  void finish_learning(Output& output);
  void save();

  CalibrationSettings settings_;
  /// The frames to learn from, and those to hold for that.
  std::size_t wanted_frames_ = 0, target_frames_ = 0;
  std::optional<CalibrationFilter> screen_;
  bool has_learned_;
  bool is_saved_ = false;
  /// Exists until learning is over.
  std::optional<FrameQueue> frames_;
  std::vector<Held> held_;
  std::size_t largest_block_ = 1;
};

}  // namespace dsp
