#include "core/engine/event_collector.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>

#include "core/device/transfers.h"
#include "kernels/detect/event_list.h"

namespace dsp {

EventCollector::EventCollector(Stream& stream, std::size_t channels, std::size_t further_words)
    : stream_(stream),
      channels_(channels),
      further_words_(further_words),
      lists_(stream.device()),
      heads_(stream.device(), Space::host) {}

std::size_t EventCollector::words_for(std::size_t events) const {
  return kernels::event_list_header + (kernels::event_words + further_words_) * events;
}

Buffer<std::uint32_t> EventCollector::new_list(std::size_t max_events) {
  Buffer<std::uint32_t> list = lists_.take<std::uint32_t>(words_for(max_events));
  fill(stream_, list.view(0, words_for(0)), 0);
  return list;
}

void EventCollector::submit(const Buffer<std::uint32_t>& list, std::int64_t first_frame,
                            std::int64_t end_frame) {
  Buffer<std::uint32_t> head = list;
  if (!list.is_host_visible()) {
    head = heads_.take<std::uint32_t>(words_for(usual_events_));
    head = head.view(0, std::min(head.size(), list.size()));
    copy(stream_, list.view(0, head.size()), head);
    stream_.flush();
  }
  pending_.push_back({list, head, first_frame, end_frame});
}

void EventCollector::collect(std::size_t lag, Events& events) {
  for (; pending_.size() > lag; pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    std::span<const std::uint32_t> words = oldest.head.on_host(Access::read);
    const std::size_t count = words[0];
    std::vector<std::uint32_t> whole;
    if (words_for(count) > words.size()) {
      whole = download(stream_, oldest.list.view(0, words_for(count)));
      words = whole;
      usual_events_ = std::bit_ceil(count + count / 2);
    }

    // A record's key is a sample index, so it orders by frame and then by channel. Sorting the keys, each
    // packed with its record's number, is faster than sorting the records.
    std::vector<std::uint64_t> keys(count);
    for (std::size_t event = 0; event < count; ++event)
      keys[event] = std::uint64_t{words[words_for(event)]} << 32 | event;
    thread_local const hwy::Sorter sort;
    if (count > 1) sort(keys.data(), count, hwy::SortAscending());
    const auto channels = static_cast<std::uint32_t>(channels_);
    for (const std::uint64_t key : keys) {
      const auto record = words.subspan(words_for(static_cast<std::uint32_t>(key)));
      events.records.push_back({oldest.first_frame + record[0] / channels,
                                static_cast<std::int32_t>(record[0] % channels),
                                std::bit_cast<float>(record[1])});
      const auto more = std::as_bytes(record.subspan(kernels::event_words, further_words_));
      events.more.insert(events.more.end(), more.begin(), more.end());
    }
    events.end_frame = oldest.end_frame;
  }
}

}  // namespace dsp
