// Brings samples as they were stored onto the device, as floats in physical units.
//
// Integers cross the bus as integers, on a stream of their own, so that the next block's upload overlaps
// with this block's kernels. NaN and infinity become 0.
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

  /// Whole frames in this device's memory. From host space they are uploaded with no further copy.
  Block process(const Bytes& stored, std::int64_t first_frame);
  /// Whole frames in anyone's memory, which may be reused once this returns.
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
