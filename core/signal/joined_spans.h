// Keeps spans of time in order, so that none touches another.
#pragma once

#include <algorithm>

namespace dsp {

/// Adds `span`, joined with those that come within `slack` of it. `first` and `end` name its two times.
template <class List, class Span, class Time>
void join_span(List& spans, Span span, Time Span::* first, Time Span::* end, Time slack = {}) {
  const auto from = std::ranges::lower_bound(spans, span.*first - slack, {}, end),
             to = std::ranges::upper_bound(from, spans.end(), span.*end + slack, {}, first);
  if (from != to) {
    span.*first = std::min(span.*first, *from.*first);
    span.*end = std::max(span.*end, *std::prev(to).*end);
  }
  spans.insert(spans.erase(from, to), span);
}

}  // namespace dsp
