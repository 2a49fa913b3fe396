// Faults of a recording: the places where an electrode is flat or jumps, or its ADC is saturated.
//
// They are plain to see in the raw samples, but filters turn their edges into spikes, and a reference gives a
// flat channel a signal. So a pipeline's first stage looks for them, and they travel ahead of the samples.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace dsp {

struct Fault {
  enum class Kind {
    flat_begins,
    flat_ends,
    /// Repeated every `reminder_s` while a channel is flat, because a leaky queue may drop the other two.
    still_flat,
    /// The channel is at its rail or jumps, or most channels of its group have a fault, which spoils their
    /// reference.
    disturbance,
    /// The channel keeps running into its rails, and must not be mixed into others. It is known before
    /// `first_s`, and repeated for as long as it lasts.
    swing,
    /// The stream goes back in time, so the earlier faults no longer apply.
    restart,
    /// dspbadchannels finds the channel dead or noisy, or outside the brain, at present. These are repeated
    /// like `swing`.
    bad,
    outside,
    /// It is `bad`, but dspinterpolate has replaced it.
    rebuilt,
    /// Ends those three at `first_s`.
    good,
    /// A stage has changed the channel's weights. Only later stages ring from that, so each of them widens
    /// the two times.
    step,
    /// A stage has mixed another channel's edge into this one, where it rings less.
    crosstalk,
    /// The frames from `first_s` to before `last_s` were lost, and a straight line stands in for them.
    bridged,
    /// The samples between those times were not finite, and the last finite value stands in for them. A run
    /// that goes on is repeated with the same `first_s`.
    held,
    /// The stream has a gap between those times, of which the user has been warned.
    gap,
    /// A detector could give no event on the channel between those times, because of one of the faults above.
    /// It accompanies the events, and what is counted from them channel by channel.
    blind,
    /// A `swing` that may be as it should be, where only a file has asked for faults. The channel is of no
    /// use to a detector, but stays in the mixtures of others.
    spoiled,
    /// These two come from a file's sidecar. dspcsd must pass over the channel between those times, which
    /// last until the filters have settled.
    dead,
    /// The channel is flat between those times. The edges of the stretch come as disturbances.
    flat,
  };
  static constexpr std::int32_t all_channels = -1;
  static constexpr double reminder_s = 0.25;
  /// The longest that filters are taken to ring.
  static constexpr double longest_ringing_s = 0.05;

  Kind kind;
  std::int32_t channel = all_channels;
  /// It happened between these times, in seconds from the start of the recording.
  double first_s = 0, last_s = 0;
  /// False where a signal without noise, such as pulses on zeros, would look the same. For `held`, false on a
  /// mixture of many channels of which one was lost.
  bool is_certain = true;

  /// Whether it comes from dspbadchannels.
  [[nodiscard]] bool is_label() const {
    return kind == Kind::bad || kind == Kind::outside || kind == Kind::rebuilt || kind == Kind::good;
  }
  /// Whether it tells of a time for which the channel is out of use.
  [[nodiscard]] bool is_of_outage() const { return kind == Kind::swing || is_label(); }
  [[nodiscard]] bool is_made_up() const { return kind == Kind::bridged || kind == Kind::held; }
  /// Its kind where faults are listed, which does not tell how samples were made up.
  [[nodiscard]] Kind listed_kind() const { return is_made_up() ? Kind::bridged : kind; }
  /// Whether it tells of lost samples or events. Such faults always travel, with events too.
  [[nodiscard]] bool is_of_loss() const { return is_made_up() || kind == Kind::gap || kind == Kind::blind; }
  [[nodiscard]] bool may_be_on_all() const {
    return kind == Kind::disturbance || kind == Kind::restart || kind == Kind::step ||
           kind == Kind::crosstalk || is_of_loss();
  }
  /// Whether it makes filters ring.
  [[nodiscard]] bool is_edge() const {
    return !is_of_outage() && !is_of_loss() && kind != Kind::still_flat && kind != Kind::restart &&
           kind != Kind::spoiled && kind != Kind::dead && kind != Kind::flat;
  }

  auto operator<=>(const Fault&) const = default;
};

/// How long filters with that look-ahead and settling time ring before and after an edge.
struct Ringing {
  Ringing(double latency_s, double settling_s)
      : after_s(std::min(settling_s, Fault::longest_ringing_s)), before_s(std::min(latency_s, after_s)) {}

  double after_s, before_s;
};

struct Faults {
  /// The number of channels of the stream to which the list refers.
  std::size_t channels = 0;
  std::vector<Fault> list;
};

}  // namespace dsp
