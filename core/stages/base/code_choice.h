// Chooses markers by a list such as "1,10-19,Stimulus/*": codes, ranges of codes, and patterns of text.
#pragma once

#include "core/io/events/markers.h"

namespace dsp {

class CodeChoice {
 public:
  explicit CodeChoice(std::string_view list);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool includes(const Marker& marker) const;
  /// The same, but not by a range of codes.
  [[nodiscard]] bool names(const Marker& marker) const;
  /// The items that none of these markers matches.
  [[nodiscard]] std::vector<std::string> unmatched_by(std::span<const Marker> markers) const;

 private:
  struct Item {
    std::string text;
    /// Empty unless the text is a code or a range.
    std::int64_t first = 1, last = 0;

    [[nodiscard]] bool matches(const Marker& marker) const;
  };

  std::vector<Item> items_;
};

}  // namespace dsp
