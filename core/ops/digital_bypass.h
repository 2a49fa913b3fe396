// Lets digital channels pass an op whose kernels treat all channels alike.
#pragma once

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "core/signal/channel_table.h"
#include "kernels/copy_columns.k"

namespace dsp {

class DigitalBypass {
 public:
  DigitalBypass(Stream& stream, const ChannelTable& table);

  /// Overwrites the digital channels of `result` with those of `original`, which has as many frames.
  void restore(const Block& original, const Block& result) const;

 private:
  Stream& stream_;
  Program<kernels::CopyColumnsArgs> copy_columns_;
  Buffer<std::uint32_t> columns_;
};

}  // namespace dsp
