// Keeps a recording's `Faults` from giving events.
//
// A channel gives none while it is flat, nor while the filters upstream ring from the edge of a fault. A
// reference or whitening spreads that ringing to other channels, where it is smaller. So an event on those
// is dropped too if a larger one at about the same time was dropped for such an edge. If several channels
// ring at once, they share a cause, and that holds on all channels. Nor does a channel give any during an
// outage, or while it is rebuilt: it then has only its neighbours' spikes, and other noise than was learned.
#pragma once

#include <deque>
#include <map>

#include "core/engine/op.h"
#include "core/stages/base/outages.h"

namespace dsp {

/// `FaultWatch` knows a fault at most this long after it began.
inline constexpr std::int64_t fault_detection_frames = 320;

/// Some channels in ascending order, and the frame up to which that list holds.
struct ChannelsUntil {
  std::vector<std::int32_t> channels;
  std::int64_t until = INT64_MAX;
};

class FaultScreen {
 public:
  /// `expects_noise` says that every sound channel has noise, so that no flat stretch is ever as it should
  /// be.
  FaultScreen(const OpContext& context, bool expects_noise)
      : context_(context),
        expects_noise_(expects_noise),
        outages_(context.input.rate, true),
        quiet_(context.input.rate) {}

  /// Takes over the faults that have come. Call it before each block, which begins at that frame.
  void update(std::int64_t first_frame);
  /// Forgets all faults.
  void reset();

  /// For how many frames events must wait, so that what `sift` does to them is independent of the block size.
  [[nodiscard]] std::int64_t hold_frames() const;
  /// Drops events from `events`. `later` are those that follow, as far as they are known. Returns the
  /// stretches of `events` in which a channel could have lost some, as faults of the kind `blind`.
  Faults sift(Events& events, const Events& later);

  /// The channels that have an outage or are well inside a flat stretch at `frame`. A detector must not let
  /// their peaks exclude those of others. `lag` is the frames by which it trails its input.
  [[nodiscard]] ChannelsUntil mutes_at(std::int64_t frame, std::int64_t lag) const;

  [[nodiscard]] const Outages& outages() const { return outages_; }

  /// Warns of the faults since the last call.
  void report();

 private:
  /// A fault, with the frames that its ringing covers.
  struct Edge {
    Fault::Kind kind;
    std::int64_t first, last;
    bool rings;

    [[nodiscard]] bool is_of_flat() const {
      return kind == Fault::Kind::flat_begins || kind == Fault::Kind::flat_ends;
    }
  };
  struct Track {
    /// Whether the channel is flat before the first edge, and whether that is a fault for certain.
    bool starts_flat = false, starts_dead = false;
    std::deque<Edge> edges;
    /// Whether it is flat after the last edge, and the frame by which that must be confirmed.
    bool ends_flat = false;
    std::int64_t expiry = INT64_MAX;

    void add(const Edge& edge);
  };
  enum class State { sound, in_crosstalk, muted, ringing };

  void add_span(const Fault& fault);
  void note_for_report(const Fault& fault);
  [[nodiscard]] State state_of(const Event& event) const;
  /// Whether the event may be the ringing of other channels.
  [[nodiscard]] bool is_echo(const Event& event, State state) const;
  /// Whether the channel is flat after the edge, other than as a signal of pulses on zeros is.
  [[nodiscard]] bool dies_at(const Edge& edge) const {
    return edge.kind == Fault::Kind::flat_begins && (edge.rings || expects_noise_);
  }
  /// The frames that lie shortly before a swing, and reach into `span`.
  [[nodiscard]] Spans before_swings(FrameSpan span) const;
  /// The frames near which several channels ring.
  [[nodiscard]] Spans shared_ringing() const;
  /// The frames within `span` for which `state_of` is `muted` or `ringing`, or in which a spike would be
  /// taken for an echo.
  [[nodiscard]] Faults blind_within(FrameSpan span) const;
  [[nodiscard]] Ringing ringing() const { return {context_.origin->latency_s, context_.origin->settling_s}; }
  [[nodiscard]] std::int64_t spread_frames() const;

  const OpContext& context_;
  bool expects_noise_;
  Outages outages_;
  /// The flat stretches of a file that a signal without noise would explain. They mute a channel, but it is
  /// not blind.
  Outages quiet_;
  /// Only for the channels that have had a fault, and for `Fault::all_channels`.
  std::map<std::int32_t, Track> tracks_;
  /// The latest events that were dropped for ringing.
  std::deque<Event> ringing_;
  std::vector<bool> is_unreported_;
  std::optional<Fault> first_unreported_;
};

}  // namespace dsp
