// Copies stored samples to the device, and converts them to floats in physical units.
//
// Integers are uploaded as integers and converted on the device. Uploads use a stream of their own, so that
// the next block's upload overlaps with this block's kernels. NaN and infinity become 0.
#pragma once

#include <span>

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "core/engine/warning_counter.h"
#include "kernels/copy/to_float.k"

namespace dsp {

class Uploader {
 public:
  /// `context.input` describes the samples as stored, with their gains and offsets.
  Uploader(const OpContext& context, SampleFormat format);

  /// The same channels in physical units.
  [[nodiscard]] const Signal& output() const { return output_; }

  /// Takes whole frames in memory that this device allocated. Pinned host memory is uploaded without a
  /// staging copy.
  Block process(const Bytes& stored, std::int64_t first_frame);
  /// Takes whole frames in any host memory, which the caller may reuse once this returns.
  Block process(std::span<const std::byte> stored, std::int64_t first_frame);
  /// Warns of the samples that were replaced and not yet reported.
  void drain() { not_finite_.report(); }

 private:
  Block convert(const Bytes& stored, std::int64_t first_frame);

  std::shared_ptr<Device> device_;
  Stream& stream_;
  bool is_live_;
  SampleFormat format_;
  Signal output_;
  KernelHandle<kernels::ToFloatArgs> to_float_;
  Buffer<float> scales_;
  WarningCounter not_finite_;
  Pool staged_, uploaded_, blocks_;
};

}  // namespace dsp
