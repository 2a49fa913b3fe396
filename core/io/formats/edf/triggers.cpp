#include "core/io/formats/edf/triggers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace dsp {
namespace {

/// A writer rounds a code to a count, up or down, so a value less than a count from a whole number is that
/// number. Any other loses its fraction, as in MNE.
std::uint16_t trigger_code(std::int16_t count, const ScaledTrigger& trigger) {
  const double value = count * trigger.gain + trigger.offset, nearest = std::round(value);
  const double code = std::abs(value - nearest) < 0.999 * std::abs(trigger.gain) ? nearest : value;
  return static_cast<std::uint16_t>(static_cast<std::int64_t>(std::clamp(code, -0x1p53, 0x1p53)));
}

/// Some writers store the codes as counts, under the scale of the other signals. That shows in the first
/// triggers, which then scale to fractions.
bool holds_plain_codes(const Recording& stored, const ScaledTrigger& trigger) {
  if (std::abs(trigger.gain) >= 0.5 || std::abs(trigger.offset) >= std::abs(trigger.gain)) return false;
  constexpr int enough_changes = 64;
  constexpr std::int64_t block_frames = 1024;
  const std::size_t channels = stored.signal().channels();
  std::vector<std::int16_t> counts;
  std::int16_t last = 0;
  int changes = 0;
  for (std::int64_t first = 0; first < stored.frames() && changes < enough_changes; first += block_frames) {
    counts.resize(std::min(block_frames, stored.frames() - first) * channels);
    stored.read_stored(first, std::as_writable_bytes(std::span(counts)));
    for (std::size_t index = trigger.column; index < counts.size(); index += channels) {
      if (std::exchange(last, counts[index]) == counts[index]) continue;
      ++changes;
      const double value = last * trigger.gain + trigger.offset;
      if (std::abs(value - std::round(value)) >= 0.999 * std::abs(trigger.gain)) return true;
    }
  }
  return false;
}

class DecodedTriggers final : public Recording {
 public:
  DecodedTriggers(std::unique_ptr<Recording> stored, std::vector<ScaledTrigger> triggers)
      : Recording(stored->signal(), stored->format(), stored->frames()),
        stored_(std::move(stored)),
        triggers_(std::move(triggers)) {}

  [[nodiscard]] std::vector<FrameSpan> runs() const override { return stored_->runs(); }
  void prepare(FrameSpan wanted, Device& device) const override { stored_->prepare(wanted, device); }

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const override {
    stored_->read_stored(first_frame, to);
    for (const ScaledTrigger& trigger : triggers_) {
      for (std::size_t at = 2 * trigger.column; at < to.size(); at += frame_bytes()) {
        std::int16_t count = 0;
        std::memcpy(&count, &to[at], sizeof count);
        const std::uint16_t code = trigger_code(count, trigger);
        std::memcpy(&to[at], &code, sizeof code);
      }
    }
  }

 private:
  std::unique_ptr<Recording> stored_;
  std::vector<ScaledTrigger> triggers_;
};

}  // namespace

std::unique_ptr<Recording> decode_triggers(std::unique_ptr<Recording> stored,
                                           std::vector<ScaledTrigger> triggers) {
  std::erase_if(triggers, [&](const ScaledTrigger& trigger) {
    return (trigger.gain == 1 && trigger.offset == 0) || holds_plain_codes(*stored, trigger);
  });
  if (triggers.empty()) return stored;
  return std::make_unique<DecodedTriggers>(std::move(stored), std::move(triggers));
}

}  // namespace dsp
