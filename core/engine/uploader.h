// Copies stored samples to the device, and converts them to floats in physical units.
//
// Integers are uploaded as integers and converted on the device. Uploads use a stream of their own, so that
// the next block's upload overlaps with this block's kernels.
//
// NaN and infinity are lost samples. Each takes the channel's last finite value, or at the start of a segment
// its first one, since any other value would be a step on the channel's offset.
#pragma once

#include <span>
#include <vector>

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "core/engine/upstream/nan_runs.h"
#include "core/engine/warning_counter.h"
#include "kernels/copy/hold_lost.k"
#include "kernels/copy/to_float.k"

namespace dsp {

class Uploader {
 public:
  /// `context.input` describes the samples as stored, with their gains and offsets.
  Uploader(const OpContext& context, SampleFormat format);

  /// The same channels in physical units.
  [[nodiscard]] const Signal& output() const { return output_; }

  /// Takes whole frames in memory that this device allocated. Pinned host memory is uploaded without a
  /// staging copy. The result is empty while a segment's first frames wait for a finite value.
  Block process(const Bytes& stored, std::int64_t first_frame);
  /// Takes whole frames in any host memory, which the caller may reuse once this returns.
  Block process(std::span<const std::byte> stored, std::int64_t first_frame);
  /// The runs of lost samples in the blocks that were returned since the last call.
  std::vector<Fault> take_losses() { return std::exchange(losses_, {}); }
  [[nodiscard]] bool is_waiting() const { return !opening_.empty(); }
  /// Returns the frames that were waiting, if any. The next block starts a new segment.
  Block end_segment();
  /// The same, but drops those frames.
  void reset();
  /// Warns of the samples that were replaced and not yet reported.
  void drain() { not_finite_.report(); }

 private:
  /// Searches these frames for each channel's first finite value. Returns whether the search is over.
  bool find_first_values(std::span<const std::byte> stored);
  /// Converts a segment's first frames, with the values found.
  template <class Samples>
  Block open_segment(const Samples& stored, std::int64_t first_frame);
  Block send(const Bytes& stored, std::int64_t first_frame);
  Block send(std::span<const std::byte> stored, std::int64_t first_frame);
  /// The samples where a kernel can read them.
  Bytes within_reach(const Bytes& stored);
  Block convert(const Bytes& stored, std::int64_t first_frame);
  void hold_lost(const Block& block);
  /// Call it once `stored` is being converted.
  void find_losses(const Bytes& stored, std::int64_t first_frame);

  std::shared_ptr<Device> device_;
  Stream& stream_;
  bool is_live_;
  SampleFormat format_;
  Signal output_;
  KernelHandle<kernels::ToFloatArgs> to_float_;
  Buffer<float> scales_;
  WarningCounter not_finite_;
  Pool staged_, uploaded_, blocks_;

  // The rest serves floats alone.
  ChannelTable stored_table_;
  std::optional<KernelHandle<kernels::HoldLostArgs>> hold_lost_;
  Buffer<float> held_;
  Buffer<std::uint32_t> counted_;
  std::optional<NanRuns> nan_runs_;
  std::vector<Fault> losses_;
  std::uint32_t known_count_ = 0;
  /// Each channel's first finite value in this segment, or NaN until there is one. Empty once the search is
  /// over.
  std::vector<float> first_values_;
  /// How many more frames the search may cover.
  std::size_t frames_to_search_ = 0;
  std::vector<std::byte> opening_;
  std::int64_t opening_frame_ = 0;
};

}  // namespace dsp
