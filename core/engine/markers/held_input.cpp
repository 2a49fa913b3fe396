#include "core/engine/markers/held_input.h"

#include "core/engine/frame_queue.h"

namespace dsp {

void HeldInput::add(Item item) {
  if (const Block* block = std::get_if<Block>(&item)) {
    check_held_frames("waiting for the input events", static_cast<double>(frames_), block->channels);
    frames_ += block->frames();
    end_frame_ = block->end_frame();
  } else if (const Events* events = std::get_if<Events>(&item)) {
    end_frame_ = events->end_frame;
  }
  items_.push_back(std::move(item));
}

std::optional<HeldInput::Item> HeldInput::take(std::int64_t known_frame, bool splits) {
  if (items_.empty()) return std::nullopt;
  if (Block* block = std::get_if<Block>(&items_.front())) {
    if (block->end_frame() > known_frame) {
      if (!splits || block->first_frame >= known_frame) return std::nullopt;
      const std::size_t frames = known_frame - block->first_frame;
      frames_ -= frames;
      return std::exchange(*block, block->after(frames)).first(frames);
    }
    frames_ -= block->frames();
  } else if (Events* events = std::get_if<Events>(&items_.front());
             events && events->end_frame > known_frame) {
    if (!splits || events->first_frame >= known_frame) return std::nullopt;
    return events->take_before(known_frame);
  }
  Item oldest = std::move(items_.front());
  items_.pop_front();
  return oldest;
}

}  // namespace dsp
