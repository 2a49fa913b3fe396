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
  [[nodiscard]] bool empty() const { return columns_.empty(); }
  /// Frame n of `to` is frame `frames_skipped + (start + n * down) / up` of `from`.
  void copy(const Block& from, const Block& to, Ratio ratio = {}, std::size_t start = 0) const;

 private:
  Stream& stream_;
  KernelHandle<kernels::CopyColumnsArgs> kernel_;
  Buffer<std::uint32_t> columns_;
};

/// Passes digital channels unchanged through an op whose kernels process all channels alike.
class DigitalBypass : private ColumnCopier {
 public:
  DigitalBypass(Stream& stream, const ChannelTable& table);

  using ColumnCopier::empty;

  /// Overwrites the digital channels of `result` with those of `original`. When resampling, each output frame
  /// takes the latest input frame at or before its time (a zero-order hold).
  void restore(const Block& original, const Block& result, Ratio ratio = {}) const;
};

}  // namespace dsp
