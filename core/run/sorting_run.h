// Sorts a recording into a folder for Phy, without GStreamer. It writes what
// `SOURCE ! STAGES ! dspsort ! dspeventsink` would.
#pragma once

#include <filesystem>

#include "core/run/playback.h"
#include "core/run/provenance.h"

namespace dsp {

struct SortingJob {
  /// Opens the recording.
  std::function<OpenedSource(const SourceContext&)> open;
  /// The elements that would do that and choose the device, for the provenance.
  std::vector<ElementSettings> sources;
  /// The last one is dspsort.
  std::vector<StageSpec> stages;
  std::filesystem::path folder;
  bool overwrite = false;
  std::int64_t block_frames = 0;
  Playback playback;

  /// Throws unless the folder could be written. It touches nothing.
  void check() const;
  /// Returns the seconds of signal that it has read. If it throws, it leaves no folder.
  double run(Stream& stream, const Logger& logger) const;
};

/// Of several streams, the name of the only one that has electrodes and a rate that shows spikes. Otherwise
/// it is empty, and the reader says which streams there are.
std::string spike_band_of(const std::filesystem::path& recording);

}  // namespace dsp
