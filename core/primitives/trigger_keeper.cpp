#include "core/primitives/trigger_keeper.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr std::size_t trigger_bits = 24;
/// The most words that may wait. A word is thus fewer than this many output frames late.
constexpr std::size_t longest_trigger_queue = 8;

std::uint32_t trigger_word(float sample) {
  return static_cast<std::uint32_t>(std::clamp(sample, 0.0F, float{(1U << trigger_bits) - 1}));
}

}  // namespace

TriggerKeeper::TriggerKeeper(const OpContext& context, Ratio ratio)
    : context_(context),
      ratio_(ratio),
      selector_(context.stream),
      bypass_(context.stream, context.input.table),
      scratch_(context.stream.device()) {
  for (std::size_t index = 0; index < context.input.channels(); ++index) {
    if (context.input.table[index].kind == ChannelKind::digital) channels_.push_back(index);
  }
  selector_.set(selection_matrix(channels_), context.input.channels());
  has_warned_.resize(channels_.size());
  reset();
}

void TriggerKeeper::take(const Block& block) {
  const Block words{scratch_.take<float>(block.frames() * tracks_.size()), tracks_.size()};
  selector_.run(block, words);
  const std::vector<float> samples = download(context_.stream, words.samples);
  auto sample = samples.begin();
  for (std::int64_t frame = block.first_frame; frame < block.end_frame(); ++frame) {
    for (Track& track : tracks_) {
      if (std::exchange(track.seen, *sample) != *sample) track.coming.emplace_back(frame, *sample);
      ++sample;
    }
  }
}

void TriggerKeeper::Track::drop_busiest_bit() {
  std::array<std::size_t, trigger_bits> changes{};
  for (std::size_t index = 1; index < queue.size(); ++index) {
    for (std::size_t bit = 0; bit < trigger_bits; ++bit)
      changes[bit] += ((queue[index] ^ queue[index - 1]) & ~busy) >> bit & 1;
  }
  busy |= 1U << (std::ranges::max_element(changes) - changes.begin());
  const auto is_same = [&](std::uint32_t a, std::uint32_t b) { return ((a ^ b) & ~busy) == 0; };
  queue.erase(std::unique(queue.begin(), queue.end(), is_same), queue.end());
}

float TriggerKeeper::Track::advance(std::int64_t frame) {
  for (; !coming.empty() && coming.front().first <= frame; coming.pop_front()) {
    const std::uint32_t next = trigger_word(coming.front().second);
    stirred |= next ^ trigger_word(std::exchange(picked, coming.front().second));
    if (((next ^ queue.back()) & ~busy) != 0) queue.push_back(next);
  }
  while (queue.size() > longest_trigger_queue + 1) drop_busiest_bit();
  if (queue.size() > 1) queue.pop_front();
  // A bit that stops being busy must go on from its present value.
  if (busy != 0) {
    for (std::uint32_t& waiting : queue) waiting = (waiting & ~busy) | (trigger_word(picked) & busy);
  }
  return queue.front() == trigger_word(picked) ? picked : static_cast<float>(queue.front());
}

void TriggerKeeper::mend(const Block& result) {
  std::vector<float> words;
  bool is_picked = true;
  for (std::int64_t frame = result.first_frame; frame < result.end_frame(); ++frame) {
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
      Track& track = tracks_[index];
      words.push_back(track.advance(frame * ratio_.down / ratio_.up));
      is_picked = is_picked && words.back() == track.picked;
      if (track.busy != 0)
        warn_once(index, "changes faster than the new rate can show, so pulses of its busiest bits are lost");
      if (frame % longest_trigger_queue == 0) track.busy &= std::exchange(track.stirred, 0);
    }
  }
  if (is_picked) return;

  std::vector<float> samples(result.samples.size());
  for (std::size_t index = 0; index < words.size(); ++index)
    samples[index / tracks_.size() * result.channels + channels_[index % tracks_.size()]] = words[index];
  const Block mended{scratch_.take<float>(samples.size()), result.channels};
  write(context_.stream, samples, mended.samples);
  bypass_.restore(mended, result);
}

void TriggerKeeper::end_segment() {
  for (std::size_t index = 0; index < tracks_.size(); ++index) {
    const Track& track = tracks_[index];
    // One change is no whole pulse. The first entry of the queue has been shown, or stands for nothing.
    if (track.coming.size() + track.queue.size() > 2)
      warn_once(index, "has a pulse too close to a gap or the end for the new rate to show, which is lost");
  }
  reset();
}

void TriggerKeeper::reset() { tracks_.assign(channels_.size(), Track()); }

void TriggerKeeper::warn_once(std::size_t track, std::string_view what) {
  if (has_warned_[track]) return;
  has_warned_[track] = true;
  context_.logger.warn_of_loss(
      fmt::format("the digital channel {} {}; find its edges with dspcrossings before resampling",
                  context_.input.table[channels_[track]].name, what));
}

}  // namespace dsp
