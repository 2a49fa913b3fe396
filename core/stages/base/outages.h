// Keeps the times at which channels are out of use: they swing from rail to rail, or dspbadchannels has
// labelled them for a time. The stages that mix channels leave such a channel out. It gives no events, and
// must not hide its neighbours' spikes.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "core/signal/block.h"
#include "core/signal/channel_table.h"
#include "core/signal/faults.h"
#include "core/signal/frame_span.h"
#include "core/signal/rate.h"

namespace dsp {

struct Outage {
  std::int32_t channel;
  /// `swing`, `bad`, `outside` or `rebuilt`.
  Fault::Kind kind;

  auto operator<=>(const Outage&) const = default;
};

/// In ascending order.
using OutageList = std::vector<Outage>;

inline bool is_out(const OutageList& list, std::size_t channel) {
  return std::ranges::binary_search(list, static_cast<std::int32_t>(channel), {}, &Outage::channel);
}
inline bool is_out(const OutageList& list, std::size_t channel, Fault::Kind kind) {
  return std::ranges::binary_search(list, Outage{static_cast<std::int32_t>(channel), kind});
}

/// The table with these channels unusable.
ChannelTable with_outages(ChannelTable table, const OutageList& list);

class Outages {
 public:
  /// The outages at a frame, and the frame up to which that list holds.
  struct Present {
    OutageList list;
    std::int64_t until = INT64_MAX;
  };

  /// A channel that is rebuilt is in use, unless `counts_rebuilt`.
  explicit Outages(Rate rate, bool counts_rebuilt = false) : rate_(rate), counts_rebuilt_(counts_rebuilt) {}

  /// Ignores a fault that is neither of an outage nor a restart.
  void add(const Fault& fault);
  /// Takes all faults out of `faults`.
  void take(std::vector<Fault>& faults);
  /// The same, and forgets the outages that ended before `frame`.
  void update(std::vector<Fault>& faults, std::int64_t frame);
  void forget_before(std::int64_t frame);
  void reset() { spans_.clear(); }

  [[nodiscard]] bool empty() const { return spans_.empty(); }
  [[nodiscard]] Present at(std::int64_t frame) const;
  [[nodiscard]] bool includes(std::int32_t channel, std::int64_t frame) const {
    return overlaps(channel, frame, frame);
  }
  /// Whether the channel has an outage in the frames from `first` to `last`.
  [[nodiscard]] bool overlaps(std::int32_t channel, std::int64_t first, std::int64_t last) const {
    return overlaps(channel, first, last, true);
  }
  /// Like `includes`, but false for a channel that is only rebuilt.
  [[nodiscard]] bool is_unusable(std::int32_t channel, std::int64_t frame) const {
    return overlaps(channel, frame, frame, false);
  }
  /// Whether dspbadchannels has ever sent a label, if only a good one.
  [[nodiscard]] bool has_labels() const { return has_labels_; }

  /// Calls `work(outage, span)` for each outage that reaches into the frames.
  template <class Work>
  void for_each(FrameSpan frames, const Work& work) const {
    for (const auto& [outage, track] : spans_) {
      for (auto span = first_ending_after(track, frames.first);
           span != track.end() && span->first < frames.end; ++span)
        work(outage, *span);
    }
  }
  /// Calls `work(part, list)` for each part of the frames that has the same outages throughout.
  template <class Work>
  void for_each_part(FrameSpan frames, const Work& work) const {
    while (frames.first < frames.end) {
      const Present present = at(frames.first);
      const FrameSpan part{frames.first, std::min(present.until, frames.end)};
      work(part, present.list);
      frames.first = part.end;
    }
  }
  /// The same for the parts of a block.
  template <class Work>
  void for_each_part(const Block& block, const Work& work) const {
    for_each_part(FrameSpan{block.first_frame, block.end_frame()},
                  [&](FrameSpan part, const OutageList& list) {
                    work(block.part(part.first - block.first_frame, part.end - part.first), list);
                  });
  }

 private:
  /// Its spans are in order, and do not touch. A file's all come at its start, so they may be many.
  using Track = std::deque<FrameSpan>;

  static Track::const_iterator first_ending_after(const Track& track, std::int64_t frame) {
    return std::ranges::upper_bound(track, frame, {}, &FrameSpan::end);
  }
  [[nodiscard]] bool overlaps(std::int32_t channel, std::int64_t first, std::int64_t last,
                              bool counts_rebuilt) const;

  Rate rate_;
  bool counts_rebuilt_, has_labels_ = false;
  std::map<Outage, Track> spans_;
};

}  // namespace dsp
