// The relation between the clocks of two streams that have recorded the same sync pulses.
#pragma once

#include "core/io/metadata.h"
#include "core/run/align/disputes.h"
#include "core/run/align/sync_line.h"
#include "core/run/file_source.h"

namespace dsp {

struct StreamSettings : FileSettings, SyncChoice {};

/// The options of dspfilesrc that say what a stream is, and those of its sync line.
OptionTable<StreamSettings> stream_options();

/// An open stream, whose pulses are read when they are first needed.
class SyncedStream {
 public:
  /// `whole` is one of the streams at the settings' location.
  SyncedStream(const FoundStream& whole, StreamSettings chosen, const Logger& logger);

  const PulseTrain& pulses();
  [[nodiscard]] const Metadata& metadata() const { return *recording->metadata(); }
  [[nodiscard]] Rate rate() const { return recording->signal().rate; }

  const StreamSettings settings;
  const FoundStream found;
  const std::unique_ptr<const Recording> recording;
  /// Its name, or else its location.
  std::string label;

 private:
  std::optional<PulseTrain> pulses_;
};

struct FitSettings {
  std::optional<double> offset_s, tolerance_s, reach_s;
  bool together = false;

  bool operator==(const FitSettings&) const = default;
};

OptionTable<FitSettings> fit_options();

/// Says why two headers cannot be of one SpikeGLX run. Empty if they can, or do not tell.
std::string why_other_runs(const Metadata& one, const Metadata& other);

class Alignment {
 public:
  /// Throws if the pulses give no good fit. Two parts of one stream need no pulses.
  Alignment(SyncedStream& source, SyncedStream& target, const FitSettings& chosen, const Logger& logger);

  /// Both times count from frame 0 of their stream.
  [[nodiscard]] double operator()(double from_s) const { return map ? (*map)(from_s) : from_s + shift_s_; }
  /// Throws if no shared pulse is near enough to vouch for that time, or if the pulses there dispute the fit.
  /// The time is in the file of that label.
  void check_reach(double from_s, std::string_view label) const;

  SyncedStream &from, &to;
  const FitSettings settings;
  /// Empty within one stream.
  std::optional<ClockMap> map;
  std::vector<DisputedTime> disputed;

 private:
  double shift_s_ = 0, reach_s_ = INFINITY;
};

}  // namespace dsp
