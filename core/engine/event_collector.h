// Downloads the events that kernels find, and sorts them by frame and channel.
//
// Kernels append to a list on the device that has room for the worst case, so no event is ever lost. One copy
// downloads the count and the usual number of events; only a burst of events needs a second copy.
#pragma once

#include <cstdint>
#include <deque>

#include "core/device/pool.h"
#include "core/device/stream.h"
#include "core/signal/events.h"

namespace dsp {

class EventCollector {
 public:
  /// Each record has `further_words` extra words, which are appended to `Events::more`.
  EventCollector(Stream& stream, std::size_t channels, std::size_t further_words = 0);

  /// An empty list, in the layout of `kernels/detect/event_list.h`.
  Buffer<std::uint32_t> new_list(std::size_t max_events);
  /// Starts the download of a list whose keys are sample indices relative to `first_frame`. The list must
  /// hold all events before `end_frame` that no earlier list holds.
  void submit(const Buffer<std::uint32_t>& list, std::int64_t first_frame, std::int64_t end_frame);
  /// Waits for all but the newest `lag` lists, appends their events to `events`, and advances its
  /// `end_frame`.
  void collect(std::size_t lag, Events& events);
  void clear() { pending_.clear(); }

 private:
  struct Pending {
    Buffer<std::uint32_t> list, head;
    std::int64_t first_frame, end_frame;
  };

  [[nodiscard]] std::size_t words_for(std::size_t events) const;

  Stream& stream_;
  std::size_t channels_, further_words_;
  std::size_t usual_events_ = 1024;
  Pool lists_, heads_;
  std::deque<Pending> pending_;
};

}  // namespace dsp
