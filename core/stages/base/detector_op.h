// An op whose kernel lists a few marks among many samples, which the host then sifts into events.
#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "core/engine/history.h"
#include "core/engine/op.h"
#include "core/primitives/event_collector.h"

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
    /// The most frames by which sifting lags behind the marks.
    std::size_t delay;
    /// A mark's channel is its key's remainder over the channels times this.
    std::size_t kinds;
    std::size_t further_words;
    /// The most marks that a channel can get in two frames.
    std::size_t candidates_per_pair;
  };

  explicit DetectorOp(const OpContext& context) : Op(context) {}
  /// The constructor calls this. `cause` names the setting to blame if the reach is too far.
  void plan(const Plan& plan, std::string_view cause);

  /// Adds the marks of a window's inner frames to `list`. `opens_segment` if the first of those is the run's
  /// first.
  virtual void list_candidates(const Block& window, const Block& inner, bool opens_segment,
                               const Buffer<std::uint32_t>& list) = 0;
  /// Takes all marks before `candidates.end_frame`, and returns the frame before which no more events can be
  /// fired.
  virtual std::int64_t select_events(const Events& candidates, bool ends_segment) = 0;
  virtual void forget_segment() = 0;

  /// In any order. `more` are the op's further fields.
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

  void search(const History::Ready& ready, bool ends_segment, Output& output);

  std::size_t delay_ = 0, candidates_per_pair_ = 0, more_bytes_ = 0;
  std::optional<History> history_;
  std::optional<EventCollector> collector_;
  std::vector<Fired> fired_;
  /// Within a run: its first frame, and the frames before which it has been marked and put out.
  std::optional<std::int64_t> segment_start_;
  std::int64_t searched_end_ = 0, put_end_ = 0;
};

}  // namespace dsp
