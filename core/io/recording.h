// A signal of known length whose frames can be read in any order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/io/selection.h"
#include "core/signal/channel_table.h"
#include "core/signal/frame_span.h"

namespace dsp {

class Device;
struct Metadata;

/// Frames that a file holds as consecutive rows of interleaved samples, where other programs can read them.
struct RawStretch {
  /// Absolute.
  std::string path;
  std::uint64_t header_bytes = 0;
  /// The number of rows in the whole file, and the row of the first of `frames`.
  std::int64_t rows = 0, first_row = 0;
  FrameSpan frames;
};

class Recording {
 public:
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  /// The table describes the samples as stored.
  [[nodiscard]] const Signal& signal() const { return signal_; }
  /// For filling in what is known from elsewhere, such as a probe file.
  [[nodiscard]] std::span<Channel> channels() { return signal_.table; }
  [[nodiscard]] SampleFormat format() const { return format_; }
  /// The index after the last frame.
  [[nodiscard]] std::int64_t frames() const { return frames_; }
  /// The segments of frames that were recorded, in order. There are several if the recorder paused.
  [[nodiscard]] virtual std::vector<FrameSpan> runs() const { return {{0, frames_}}; }
  /// Where all frames are stored, in order. Empty if any is stored in another way.
  [[nodiscard]] virtual std::vector<RawStretch> raw_stretches() const { return {}; }
  /// How many recorded frames lie in `within`.
  [[nodiscard]] std::int64_t recorded_frames(FrameSpan within = {0, INT64_MAX}) const;
  /// The first of them, or `within.first` if there are none.
  [[nodiscard]] std::int64_t first_recorded(FrameSpan within) const;
  /// The size of a stored frame.
  [[nodiscard]] std::size_t frame_bytes() const { return signal_.channels() * traits(format_).bytes; }

  /// Fills `to` with whole interleaved frames of the selected channels. They must lie in one segment. Any
  /// number of threads may read at once.
  void read(std::int64_t first_frame, const Selection& selection, std::span<std::byte> to) const;
  /// What each format implements for `read`: whole frames of all channels, within one segment.
  virtual void read_stored(std::int64_t first_frame, std::span<std::byte> to) const = 0;
  /// Announces the frames that will be read next, so that a compressed format can decode them, and those that
  /// follow, on the device's host threads. Do not call it while another thread reads.
  virtual void prepare(FrameSpan /*wanted*/, Device& /*device*/) const {}
  /// Warns of problems counted while reading since the last call, such as lost frames.
  virtual void report() const {}

  /// Null if the file says nothing of it.
  [[nodiscard]] const std::shared_ptr<const Metadata>& metadata() const { return metadata_; }
  void set_metadata(std::shared_ptr<const Metadata> metadata) { metadata_ = std::move(metadata); }

  /// Keeps `thing` alive as long as the recording, such as the result of `claim_input`.
  void hold(std::shared_ptr<const void> thing) { held_.push_back(std::move(thing)); }

 protected:
  Recording(Signal signal, SampleFormat format, std::int64_t frames)
      : signal_(std::move(signal)), format_(format), frames_(frames) {}

 private:
  Signal signal_;
  SampleFormat format_;
  std::int64_t frames_;
  std::shared_ptr<const Metadata> metadata_;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace dsp
