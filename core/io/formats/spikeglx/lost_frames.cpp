#include "core/io/formats/spikeglx/lost_frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace dsp::spikeglx {
namespace {

class LostFrames final : public Recording {
 public:
  LostFrames(std::unique_ptr<Recording> stored, std::vector<SyncWord> words, bool fills, Logger logger)
      : Recording(stored->signal(), stored->format(), stored->frames()),
        stored_(std::move(stored)),
        runs_(stored_->runs()),
        words_(std::move(words)),
        fills_(fills),
        logger_(std::move(logger)),
        losses_(words_.size()) {}

  [[nodiscard]] std::vector<FrameSpan> runs() const override { return runs_; }
  [[nodiscard]] std::vector<RawStretch> raw_stretches() const override { return stored_->raw_stretches(); }
  void prepare(FrameSpan wanted, Device& device) const override { stored_->prepare(wanted, device); }

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    stored_->read_stored(first_frame, to);
    const std::size_t step = frame_bytes();
    for (std::size_t start = 0; start < to.size(); start += step) {
      std::byte* const frame = &to[start];
      bool is_counted = false;
      for (std::size_t index = 0; index < words_.size(); ++index) {
        const SyncWord& word = words_[index];
        if (!is_lost(frame, word)) continue;
        if (!std::exchange(is_counted, true)) ++lost_;
        if (!fills_) continue;
        if (start == 0) {
          fill_from_file(first_frame, index, frame);
        } else {
          copy_electrodes(frame - step, word, frame);
        }
      }
    }
  }

  void report() const override {
    if (const std::int64_t lost = lost_.exchange(0); lost > 0) {
      logger_.warn_of_loss(
          fmt::format("{} frames were lost while recording, as the sync word says; {}", lost,
                      fills_ ? "they repeat the last good frame"
                             : "they stay zeros, which may look like spikes (fill-lost=false)"));
    }
  }

 private:
  /// A range of lost frames and the frame that replaces them, cached so that a long loss is searched only
  /// once.
  struct Loss {
    FrameSpan frames;
    std::vector<std::byte> substitute;
  };

  static bool is_lost(const std::byte* frame, const SyncWord& word) {
    constexpr std::byte bit_11_in_high_byte{0x08};
    return (frame[2 * word.column + 1] & bit_11_in_high_byte) != std::byte{} &&
           std::all_of(frame + 2 * word.first, frame + 2 * (word.first + word.count),
                       [](std::byte byte) { return byte == std::byte{}; });
  }

  static void copy_electrodes(const std::byte* from, const SyncWord& word, std::byte* to) {
    std::copy_n(from + 2 * word.first, 2 * word.count, to + 2 * word.first);
  }

  void fill_from_file(std::int64_t frame, std::size_t index, std::byte* to) const {
    const std::scoped_lock locked(lock_);
    Loss& loss = losses_[index];
    if (frame < loss.frames.first || frame >= loss.frames.end) {
      const FrameSpan run = *std::ranges::upper_bound(runs_, frame, {}, &FrameSpan::end);
      std::vector<std::byte> good(frame_bytes()), other(frame_bytes());
      const auto is_lost_at = [&](std::int64_t at, std::vector<std::byte>& stored) {
        stored_->read_stored(at, stored);
        return is_lost(stored.data(), words_[index]);
      };
      FrameSpan lost{frame, frame + 1};
      while (lost.first > run.first && is_lost_at(lost.first - 1, good)) --lost.first;
      while (lost.end < run.end && is_lost_at(lost.end, lost.first == run.first ? good : other)) ++lost.end;
      loss = {lost, std::move(good)};
    }
    copy_electrodes(loss.substitute.data(), words_[index], to);
  }

  std::unique_ptr<Recording> stored_;
  std::vector<FrameSpan> runs_;
  std::vector<SyncWord> words_;
  bool fills_;
  Logger logger_;
  mutable std::atomic<std::int64_t> lost_ = 0;
  mutable std::mutex lock_;
  mutable std::vector<Loss> losses_;
};

}  // namespace

std::unique_ptr<Recording> watch_for_lost_frames(std::unique_ptr<Recording> stored,
                                                 std::vector<SyncWord> words, bool fills,
                                                 const Logger& logger) {
  if (words.empty()) return stored;
  return std::make_unique<LostFrames>(std::move(stored), std::move(words), fills, logger);
}

}  // namespace dsp::spikeglx
