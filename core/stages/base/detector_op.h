// The base class of detectors that work in two steps. A kernel scans all samples and lists the few
// candidates, and the host then selects the events among them.
#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "core/engine/event_collector.h"
#include "core/engine/history.h"
#include "core/engine/op.h"
#include "core/stages/base/outages.h"

namespace dsp {

class DetectorOp : public Op {
 public:
  [[nodiscard]] std::size_t latency_frames() const final { return history_->halo().after + delay_; }
  void process(const Block& block, Output& output) final;
  void drain(Ending ending, Output& output) final;
  void reset() final;

 protected:
  struct Plan {
    Halo halo;
    /// The most frames by which `select_events` lags behind the candidates.
    std::size_t delay;
    /// The number of kinds of candidate. A candidate's `channel` field holds `channel * kinds + kind`.
    std::size_t kinds;
    std::size_t further_words;
    /// The most candidates that one channel can have in two consecutive frames.
    std::size_t candidates_per_pair;
  };

  explicit DetectorOp(const OpContext& context) : Op(context), labelled_(input().rate) {}
  /// The subclass's constructor calls this. `cause` is the setting to name in the error if the halo is too
  /// large.
  void plan(const Plan& plan, std::string_view cause);

  /// Adds the candidates in `inner`, which is `window` without its halo, to `list`. `opens_segment` says that
  /// `inner` begins with the segment's first frame.
  virtual void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                               const Buffer<std::uint32_t>& list) = 0;
  /// Receives the candidates before `candidates.end_frame`, and calls `fire` for each event. Returns the
  /// frame before which all events have now been fired.
  virtual std::int64_t select_events(const Events& candidates, bool ends_segment) = 0;
  virtual void forget_segment() = 0;
  /// Forgets the earlier events from which new ones must keep a distance. They outlast a gap, but not a seek
  /// or a stream that goes back in time.
  virtual void forget_events() = 0;

  /// Records an event. Events may be fired in any order. `more` are the values of the op's added fields.
  template <class... Fields>
  void fire(const Event& event, const Fields&... more) {
    Fired& fired = fired_.emplace_back(Fired{event});
    more_bytes_ = 0;
    ((std::memcpy(&fired.more[more_bytes_], &more, sizeof more), more_bytes_ += sizeof more), ...);
  }

 private:
  struct Fired {
    Event event;
    std::array<std::byte, 24> more;
  };

  void close_segment();
  void search(const History::Ready& ready, bool ends_segment, Output& output);

  std::size_t delay_ = 0, candidates_per_pair_ = 0, more_bytes_ = 0;
  std::optional<History> history_;
  std::optional<EventCollector> collector_;
  std::vector<Fired> fired_;
  /// A channel gives no events while dspbadchannels has a label on it.
  Outages labelled_;
  /// The current segment's first frame, the end of the frames searched, and the end of the frames whose
  /// events have been output.
  std::optional<std::int64_t> segment_start_;
  std::int64_t searched_end_ = 0, put_end_ = 0;
};

}  // namespace dsp
