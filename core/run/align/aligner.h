// Keeps the streams and the fits of one call of gst-dsp-align, and finds the stream that an input is of.
#pragma once

#include <list>

#include "core/run/align/alignment.h"

namespace dsp {

/// What the user has said of some inputs.
struct SourceSettings {
  /// Its location is a path or the name of a stream beside the target. If it is empty, each input must tell.
  StreamSettings stream;
  FitSettings fit;
};

/// Converts the times of one input to the target's clock.
struct InputClock {
  const Alignment& alignment;
  /// Names the input in messages.
  std::string label;
  /// The source's time at the input's 0, which may be the start of a later file.
  double shift_s = 0;

  /// Throws if the time is too far from the pulses.
  [[nodiscard]] double operator()(double time_s) const {
    alignment.check_reach(time_s + shift_s, label);
    return estimate(time_s);
  }
  [[nodiscard]] double estimate(double time_s) const { return alignment(time_s + shift_s); }
};

class Aligner {
 public:
  /// Without a stream's name, the target is the first stream of spikes, or else the fastest, with electrodes
  /// if possible.
  Aligner(const StreamSettings& target, Logger logger);

  [[nodiscard]] SyncedStream& target() { return streams_.front(); }
  /// Those of the target's recording.
  [[nodiscard]] const std::vector<FoundStream>& neighbours() const { return neighbours_; }
  /// In the order in which they were first needed.
  [[nodiscard]] const std::list<Alignment>& alignments() const { return alignments_; }

  /// The stream that the settings name.
  SyncedStream& stream_named(const StreamSettings& settings);
  /// The stream beside the target that has a file of this name, or null. The path may be of another computer.
  SyncedStream* stream_with(const std::filesystem::path& file, const StreamSettings& settings);

  /// For times in a stream. One that gst-dsp has written without its sync line has the clock of its origin.
  InputClock clock_of(SyncedStream& stream, const SourceSettings& source, const std::string& label);
  /// For times in a file that has no sidecar.
  InputClock clock_of(const std::filesystem::path& input, const SourceSettings& source);
  /// For an output of gst-dsp, whose sidecar has this rate and metadata.
  InputClock clock_of(const std::filesystem::path& output, Rate rate, const Metadata& metadata,
                      const SourceSettings& source);

 private:
  SyncedStream& opened(const FoundStream& stream, const StreamSettings& settings);
  SyncedStream& neighbour(const FoundStream& stream, StreamSettings settings);
  SyncedStream& origin_of(const std::filesystem::path& output, Rate rate, const Metadata& metadata,
                          const StreamSettings& settings);

  Logger logger_;
  std::vector<FoundStream> neighbours_;
  std::list<SyncedStream> streams_;
  std::list<Alignment> alignments_;
};

}  // namespace dsp
