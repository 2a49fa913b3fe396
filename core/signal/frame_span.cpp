#include "core/signal/frame_span.h"

#include <algorithm>

namespace dsp {

void append_span(Spans& spans, FrameSpan span, std::int64_t reach) {
  if (span.first >= span.end) return;
  if (spans.empty() || span.first - reach > spans.back().end) spans.push_back({span.first, span.first});
  spans.back().end = std::max(spans.back().end, span.end);
}

Spans common_spans(const Spans& some, const Spans& others) {
  Spans common;
  for (auto one = some.begin(), other = others.begin(); one != some.end() && other != others.end();) {
    const FrameSpan both{std::max(one->first, other->first), std::min(one->end, other->end)};
    if (both.first < both.end) common.push_back(both);
    ++(one->end < other->end ? one : other);
  }
  return common;
}

Spans spans_without(FrameSpan whole, const Spans& spans) {
  Spans rest;
  for (const FrameSpan span : common_spans(spans, {whole})) {
    append_span(rest, {whole.first, span.first});
    whole.first = span.end;
  }
  append_span(rest, whole);
  return rest;
}

std::int64_t frames_in(const Spans& spans) {
  std::int64_t frames = 0;
  for (const FrameSpan span : spans) frames += span.end - span.first;
  return frames;
}

}  // namespace dsp
