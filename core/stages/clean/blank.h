// Replaces artefacts on the electrodes: those that CatGT's gfix rule finds, and those at given times.
//
// Spans that touch merge. A bridge is the straight line from the frame before a span to the one after. A span
// that is too long to wait for, or that a run's start or end cuts, holds the frame next to it instead.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/primitives/event_collector.h"
#include "core/stages/base/sliding_op.h"
#include "kernels/clean/artefacts.k"
#include "kernels/clean/ramp.k"

namespace dsp {

class Blank final : public SlidingOp {
 public:
  enum class Mode { bridge, mute };

  struct Settings {
    /// An artefact is a frame in which `fraction` of the usable electrodes reach both. With an amplitude of 0
    /// none is looked for.
    double amplitude = 0, slope = 0, fraction = 0.25;
    /// Above 0, a span reaches out to where the largest channel is back within this.
    double noise = 0;
    /// In seconds from the recording's start, from a list or a file.
    std::string times, times_file;
    /// The least that a span reaches to either side.
    double before_s = 0.00007, after_s = 0.0002;
    double longest_s = 0.01;
    Mode mode = Mode::bridge;
  };

  Blank(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void slide(const Block& window, const Block& result) override;
  void find(const History::Ready& ready);
  void add_times(std::int64_t until);
  void add_span(std::int64_t first, std::int64_t end);
  void fill_span(std::int64_t first, std::int64_t end, const Block& window, const Block& result);

  Mode mode_;
  std::int64_t before_, after_, longest_;
  /// The given frames in order, and how many of them have become spans in this run.
  std::vector<std::int64_t> times_;
  std::size_t next_time_ = 0;

  KernelHandle<kernels::ArtefactsArgs> finder_;
  kernels::ArtefactsArgs rule_{};
  Buffer<float> amplitudes_;
  std::optional<History> unjudged_;
  EventCollector collector_;

  KernelHandle<kernels::RampArgs> ramp_;
  ColumnCopier others_;
  /// The frame that a long span holds.
  Buffer<float> held_;
  /// From each span's first frame to its end.
  std::map<std::int64_t, std::int64_t> spans_;
  std::optional<std::int64_t> segment_start_;
  std::int64_t segment_end_ = 0, blanked_ = 0;
};

}  // namespace dsp
