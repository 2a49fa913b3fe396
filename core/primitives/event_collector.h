// Brings the events that kernels find to the host, in order.
//
// Kernels append to a list on the device that has room for the worst case, so no event is ever lost. Its
// count and as many events as are usual come down in one copy; only a burst costs a second.
#pragma once

#include <cstdint>
#include <deque>

#include "core/device/pool.h"
#include "core/device/stream.h"
#include "core/signal/events.h"

namespace dsp {

class EventCollector {
 public:
  /// A record's further words become its share of `Events::more`.
  EventCollector(Stream& stream, std::size_t channels, std::size_t further_words = 0);

  /// An empty list, in the layout of `kernels/detect/event_list.h`.
  Buffer<std::uint32_t> new_list(std::size_t max_events);
  /// Starts the download of a list whose keys count samples from `first_frame` on. It holds all events
  /// before `end_frame` that no earlier list does.
  void submit(const Buffer<std::uint32_t>& list, std::int64_t first_frame, std::int64_t end_frame);
  /// Waits for all but the newest `lag` lists, and adds their events and frames to `events`.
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
