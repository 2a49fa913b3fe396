// Cuts a signal into the windows in which the sorter works: batches, each with a halo. A batch lasts a
// second.
//
// Batches start at fixed frames of a segment, so no result depends on the block size.
#pragma once

#include <functional>

#include "core/engine/history.h"
#include "core/sort/model/time_basis.h"

namespace dsp::sorting {

struct Batch {
  /// With its halo.
  Block window;
  /// The batch's own frames, as frames of the recording.
  std::int64_t first_frame = 0, end_frame = 0;

  [[nodiscard]] double middle_s(Rate rate) const { return rate.seconds((first_frame + end_frame) / 2); }
  /// The frame of the recording that lies `offset` frames into a waveform, which starts as in `Spike`.
  [[nodiscard]] std::int64_t frame_of(std::uint32_t start, int offset) const {
    return window.first_frame + (start + kernels::spike_phases / 2) / kernels::spike_phases + offset;
  }
};

class Batcher {
 public:
  /// A batch's window is valid only during the call.
  using Visit = std::function<void(const Batch&)>;

  Batcher(Stream& stream, const Signal& signal, Visit visit);

  void push(const Block& block) { pass_on(history_.push(block)); }
  void drain() { pass_on(history_.drain()); }
  void reset() { history_.reset(); }
  [[nodiscard]] std::size_t latency_frames() const { return history_.halo().latency_frames(); }

 private:
  void pass_on(const History::Ready& ready) const;

  History history_;
  Visit visit_;
};

}  // namespace dsp::sorting
