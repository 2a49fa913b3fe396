#include "core/engine/upstream/nan_runs.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <utility>

namespace dsp {
namespace {

/// A double beyond the range of a float is lost too.
template <class Number>
bool is_lost_at(const std::byte* samples, std::size_t index) {
  Number sample;
  std::memcpy(&sample, samples + index * sizeof sample, sizeof sample);
  return !(std::abs(sample) <= FLT_MAX);
}

template <class Number>
bool is_any_lost(std::span<const std::byte> samples) {
  int lost = 0;
  for (std::size_t index = 0; index < samples.size() / sizeof(Number); ++index)
    lost |= static_cast<int>(is_lost_at<Number>(samples.data(), index));
  return lost != 0;
}

}  // namespace

NanRuns::NanRuns(const Signal& stored, SampleFormat format)
    : rate_(stored.rate),
      is_double_(format == SampleFormat::f64),
      runs_(stored.channels() + 1, {INT64_MIN, INT64_MIN}) {
  for (std::int32_t channel = 0; channel < std::ssize(stored.table); ++channel) {
    if (stored.table[channel].usable) usable_.push_back(channel);
  }
}

void NanRuns::find(std::span<const std::byte> stored, std::int64_t first_frame, HostThreads& threads,
                   std::vector<Fault>& found) {
  is_double_ ? find_in<double>(stored, first_frame, threads, found)
             : find_in<float>(stored, first_frame, threads, found);
}

template <class Number>
void NanRuns::find_in(std::span<const std::byte> stored, std::int64_t first_frame, HostThreads& threads,
                      std::vector<Fault>& found) {
  constexpr std::size_t piece_bytes = std::size_t{256} << 10;
  const std::size_t frame_bytes = (runs_.size() - 1) * sizeof(Number),
                    piece = (piece_bytes / frame_bytes + 1) * frame_bytes;
  const auto piece_at = [&](std::size_t index) {
    return stored.subspan(index * piece, std::min(piece, stored.size() - index * piece));
  };
  std::vector<char> has_loss((stored.size() + piece - 1) / piece);
  threads.for_each_run(has_loss.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index)
      has_loss[index] = static_cast<char>(is_any_lost<Number>(piece_at(index)));
  });
  if (std::ranges::count(has_loss, 1) == 0) return;

  // For each run, its entry in `found`, once it has grown in this call.
  std::vector<std::size_t> entries(runs_.size(), SIZE_MAX);
  const auto extend = [&](std::int32_t channel, std::int64_t frame) {
    auto& [first, end] = runs_[channel + 1];
    std::size_t& entry = entries[channel + 1];
    const bool is_new = std::exchange(end, frame + 1) != frame;
    if (is_new) first = frame;
    if (is_new || entry == SIZE_MAX) {
      entry = found.size();
      found.push_back({Fault::Kind::held, channel, rate_.seconds(first)});
    }
    found[entry].last_s = rate_.seconds(end);
  };
  std::vector<std::int32_t> lost;
  for (std::size_t start = 0; start < stored.size(); start += frame_bytes) {
    if (has_loss[start / piece] == 0) continue;
    lost.clear();
    std::ranges::copy_if(usable_, std::back_inserter(lost),
                         [&](std::int32_t channel) { return is_lost_at<Number>(&stored[start], channel); });
    if (!lost.empty() && lost.size() == usable_.size()) lost = {Fault::all_channels};
    for (const std::int32_t channel : lost)
      extend(channel, first_frame + static_cast<std::int64_t>(start / frame_bytes));
  }
}

}  // namespace dsp
