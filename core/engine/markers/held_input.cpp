#include "core/engine/markers/held_input.h"

#include <utility>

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

void HeldInput::release(std::int64_t known_frame, bool splits, const std::function<void(const Item&)>& run) {
  for (; !items_.empty(); items_.pop_front()) {
    Block* block = std::get_if<Block>(&items_.front());
    Events* events = std::get_if<Events>(&items_.front());
    if (block && block->end_frame() > known_frame) {
      if (!splits || block->first_frame >= known_frame) return;
      const std::size_t frames = known_frame - block->first_frame;
      frames_ -= frames;
      return run(std::exchange(*block, block->after(frames)).first(frames));
    }
    if (events && events->end_frame > known_frame) {
      if (splits && events->first_frame < known_frame) run(events->take_before(known_frame));
      return;
    }
    if (block) frames_ -= block->frames();
    run(items_.front());
    if (!block && !events) return items_.pop_front();
  }
}

}  // namespace dsp
