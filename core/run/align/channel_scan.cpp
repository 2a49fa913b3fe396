#include "core/run/align/channel_scan.h"

#include <atomic>
#include <cstring>
#include <thread>

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/io/file/npy_header.h"

namespace dsp {
namespace {

/// A line that changes more often holds noise.
constexpr std::size_t max_changes = std::size_t{1} << 24;

/// Reads one channel of whole frames, so that no other is copied.
class ChannelReader {
 public:
  ChannelReader(const Recording& recording, std::size_t channel)
      : recording_(recording),
        type_(NpyType::of(recording.format())),
        bytes_(traits(recording.format()).bytes),
        index_(channel) {}

  /// The frames that stay in a core's cache.
  [[nodiscard]] std::int64_t piece_frames() const {
    return 1 + (std::int64_t{128} << 10) / static_cast<std::int64_t>(recording_.frame_bytes());
  }

  /// The counts as they are stored. They are valid until the next call.
  std::span<const double> counts(FrameSpan frames) {
    const std::size_t frame_bytes = recording_.frame_bytes();
    counts_.resize(frames.end - frames.first);
    stored_.resize(counts_.size() * frame_bytes);
    recording_.read_stored(frames.first, stored_);
    for (std::size_t frame = 0; frame < counts_.size(); ++frame)
      counts_[frame] = count_at(&stored_[frame * frame_bytes + index_ * bytes_]);
    return counts_;
  }

 private:
  [[nodiscard]] double count_at(const std::byte* sample) const {
    if (type_) return type_->visit(sample, [](auto count) { return static_cast<double>(count); });
    std::uint32_t bits = 0;
    std::memcpy(&bits, sample, 3);
    return static_cast<std::int32_t>(bits << 8) >> 8;
  }

  const Recording& recording_;
  std::optional<NpyType> type_;
  std::size_t bytes_, index_;
  std::vector<std::byte> stored_;
  std::vector<double> counts_;
};

class Scanner {
 public:
  Scanner(const Recording& recording, const ScannedChannel& scanned)
      : reader_(recording, scanned.index),
        scanned_(scanned),
        channel_(recording.signal().table[scanned.index]),
        word_mask_((1U << std::min<std::size_t>(24, 8 * traits(recording.format()).bytes)) - 1) {}

  /// The changes after the first of `frames`.
  std::vector<LevelChange> scan(FrameSpan frames, std::int64_t stride) && {
    std::uint32_t level = level_at(frames.first);
    const std::int64_t step = stride > 1 ? stride : reader_.piece_frames();
    for (std::int64_t known = frames.first; known < frames.end - 1; known += step) {
      const std::int64_t last = std::min(known + step, frames.end - 1);
      level = stride > 1 ? bisect(known, last, level) : read_all(known, last, level);
    }
    return std::move(changes_);
  }

 private:
  [[nodiscard]] std::uint32_t level_of(double count) const {
    if (scanned_.threshold) return count * channel_.gain + channel_.offset > *scanned_.threshold ? 1 : 0;
    return std::abs(count) < 0x1p32 ? static_cast<std::int64_t>(count) & word_mask_ & scanned_.mask : 0;
  }

  std::uint32_t level_at(std::int64_t frame) { return level_of(reader_.counts({frame, frame + 1})[0]); }

  // Both of these take the level at `known`, and return that at `last`.
  std::uint32_t read_all(std::int64_t known, std::int64_t last, std::uint32_t level) {
    for (const double count : reader_.counts({known + 1, last + 1})) {
      const std::uint32_t next = level_of(count);
      ++known;
      if (next != level) changes_.push_back({known, next ^ level, next});
      level = next;
    }
    return level;
  }

  std::uint32_t bisect(std::int64_t known, std::int64_t last, std::uint32_t level) {
    const std::uint32_t next = level_at(last);
    if (next == level) return level;
    while (last - known > 1) {
      const std::int64_t middle = (known + last) / 2;
      (level_at(middle) == level ? known : last) = middle;
    }
    changes_.push_back({last, next ^ level, next});
    return next;
  }

  ChannelReader reader_;
  const ScannedChannel& scanned_;
  const Channel& channel_;
  std::uint32_t word_mask_;
  std::vector<LevelChange> changes_;
};

}  // namespace

std::vector<LevelChange> level_changes(const Recording& recording, const ScannedChannel& channel,
                                       std::int64_t stride) {
  // Each part begins with the last frame of the one before. It is long beside a chunk of a compressed file.
  constexpr std::int64_t part_frames = 1 << 19;
  Spans parts;
  for (const FrameSpan run : recording.runs()) {
    for (std::int64_t first = run.first; first < run.end - 1; first += part_frames)
      parts.push_back({first, std::min(first + part_frames + 1, run.end)});
  }
  std::vector<std::vector<LevelChange>> found(parts.size());
  std::atomic<std::size_t> count = 0;
  const int threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 8);
  Arena(threads).for_each(parts.size(), [&](std::size_t part) {
    found[part] = Scanner(recording, channel).scan(parts[part], stride);
    count += found[part].size();
    if (count > max_changes) {
      fail(ErrorCode::format,
           "{} changes more than {} times, so it is no sync line; set sync-channel, and sync-bit or "
           "sync-level",
           recording.signal().table[channel.index].name, max_changes);
    }
  });
  std::vector<LevelChange> changes;
  for (const auto& part : found) changes.insert(changes.end(), part.begin(), part.end());
  return changes;
}

std::vector<SyncEdge> edges_of_bit(const std::vector<LevelChange>& changes, int bit) {
  std::vector<SyncEdge> edges;
  for (const auto& [frame, changed, level] : changes) {
    if ((changed >> bit & 1) != 0) edges.push_back({frame, (level >> bit & 1) != 0});
  }
  return edges;
}

double middle_level(const Recording& recording, std::size_t channel) {
  // Long pieces find narrow pulses, and suit a compressed file.
  constexpr std::int64_t pieces = 8;
  const std::int64_t piece_frames = std::clamp<std::int64_t>(recording.signal().rate.frames(2), 1, 1 << 18);
  ChannelReader reader(recording, channel);
  std::vector<double> counts;
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    const std::int64_t first =
        recording.first_recorded({recording.frames() / pieces * piece, recording.frames()});
    for (const FrameSpan span : common_spans(recording.runs(), {{first, first + piece_frames}})) {
      for (std::int64_t frame = span.first; frame < span.end; frame += reader.piece_frames()) {
        std::ranges::copy_if(reader.counts({frame, std::min(frame + reader.piece_frames(), span.end)}),
                             std::back_inserter(counts), [](double count) { return std::isfinite(count); });
      }
    }
  }
  if (counts.empty()) return 0;
  const Channel& described = recording.signal().table[channel];
  return (quantile_of(counts, 0.0005) + quantile_of(counts, 0.9995)) / 2 * described.gain + described.offset;
}

}  // namespace dsp
