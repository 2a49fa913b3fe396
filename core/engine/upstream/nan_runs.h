// Finds the runs of samples that are not finite, in stored floats.
#pragma once

#include <span>

#include "core/device/host_threads.h"
#include "core/signal/channel_table.h"
#include "core/signal/faults.h"

namespace dsp {

class NanRuns {
 public:
  NanRuns(const Signal& stored, SampleFormat format);

  /// Adds a fault of the kind `held` for each run in these frames. Frames that are lost on all usable
  /// channels give one for `Fault::all_channels`.
  void find(std::span<const std::byte> stored, std::int64_t first_frame, HostThreads& threads,
            std::vector<Fault>& found);

 private:
  template <class Number>
  void find_in(std::span<const std::byte> stored, std::int64_t first_frame, HostThreads& threads,
               std::vector<Fault>& found);

  Rate rate_;
  bool is_double_;
  std::vector<std::int32_t> usable_;
  /// Each channel's latest run, after that of all channels, as its first frame and its end.
  std::vector<std::pair<std::int64_t, std::int64_t>> runs_;
};

}  // namespace dsp
