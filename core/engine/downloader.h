// Copies blocks to host memory in a chosen sample format. Integers are rounded to nearest and clipped on the
// device.
#pragma once

#include "core/device/launch.h"
#include "core/engine/consumer.h"
#include "core/engine/warning_counter.h"
#include "kernels/copy/from_float.k"

namespace dsp {

class Downloader {
 public:
  Downloader(const OpContext& context, const Storage& settings);

  /// Describes the stored samples. Its gains and offsets convert them back to physical values.
  [[nodiscard]] const Signal& output() const { return output_; }

  /// Starts the download and returns at once. Call `on_host` on the result to wait for the bytes.
  Bytes process(const Block& block);
  /// Warns of the samples that were clipped and not yet reported.
  void drain() { clipped_.report(); }

 private:
  Bytes convert(const Block& block);

  std::shared_ptr<Device> device_;
  Stream& stream_;
  Storage settings_;
  Signal output_;
  KernelHandle<kernels::FromFloatArgs> from_float_;
  Buffer<float> scales_;
  WarningCounter clipped_;
  Pool converted_, downloaded_;
};

}  // namespace dsp
