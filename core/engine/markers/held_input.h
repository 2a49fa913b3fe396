// Holds a stage's input back until the markers that act on it have come.
#pragma once

#include <deque>
#include <variant>

#include "core/engine/op.h"

namespace dsp {

class HeldInput {
 public:
  using Item = std::variant<Block, Events, Ending>;

  /// Throws if too much is held.
  void add(Item item);
  /// Passes on the items that end by that frame, up to an `Ending`. With `splits`, also a part of the next.
  void release(std::int64_t known_frame, bool splits, const std::function<void(const Item&)>& run);
  void clear() { *this = {}; }

  [[nodiscard]] bool empty() const { return items_.empty(); }
  /// The frame after the latest that was added.
  [[nodiscard]] std::int64_t end_frame() const { return end_frame_; }

 private:
  std::deque<Item> items_;
  std::int64_t end_frame_ = 0;
  std::size_t frames_ = 0;
};

}  // namespace dsp
