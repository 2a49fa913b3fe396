// Stretches of frames, and lists of them.
#pragma once

#include <cstdint>
#include <vector>

namespace dsp {

/// The frames from `first` to before `end`.
struct FrameSpan {
  std::int64_t first = 0, end = 0;
  bool operator==(const FrameSpan&) const = default;
};

/// In order, and none overlaps another.
using Spans = std::vector<FrameSpan>;

/// Adds a span that begins no earlier than the last one. The two are joined if at most `reach` frames lie
/// between them.
void append_span(Spans& spans, FrameSpan span, std::int64_t reach = 0);
/// The frames that are in both.
Spans common_spans(const Spans& some, const Spans& others);
/// The frames of `whole` that are in none of `spans`.
Spans spans_without(FrameSpan whole, const Spans& spans);
std::int64_t frames_in(const Spans& spans);

}  // namespace dsp
