// Copies some channels of a block into another, and leaves the rest of it alone.
#pragma once

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "core/signal/channel_table.h"
#include "kernels/copy/copy_columns.k"

namespace dsp {

class ColumnCopier {
 public:
  struct Column {
    std::uint32_t channel, frames_skipped = 0;
  };

  explicit ColumnCopier(Stream& stream) : stream_(stream), kernel_(stream.device(), kernels::copy_columns) {}

  void set(const std::vector<Column>& columns);
  /// Frame n of `to` comes from frame `(start + n * down) / up` of `from`, after those that its column skips.
  void copy(const Block& from, const Block& to, Ratio ratio = {}, std::size_t start = 0) const;

 private:
  Stream& stream_;
  KernelHandle<kernels::CopyColumnsArgs> kernel_;
  Buffer<std::uint32_t> columns_;
};

/// Lets digital channels pass an op whose kernels treat all channels alike.
class DigitalBypass : private ColumnCopier {
 public:
  DigitalBypass(Stream& stream, const ChannelTable& table);

  /// Overwrites the digital channels of `result` with those of `original`. With a ratio, each frame takes the
  /// last one that is not later.
  void restore(const Block& original, const Block& result, Ratio ratio = {}) const;
};

}  // namespace dsp
