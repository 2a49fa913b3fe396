#include "core/stages/sort/held_signal.h"

#include <algorithm>

#include "core/device/pool.h"
#include "core/device/transfers.h"

namespace dsp {

void HeldSignal::append(const Block& block) {
  pieces_.push_back({{block.first_frame, block.end_frame()}, download(stream_, block.samples)});
  held_frames_ += block.frames();
}

void HeldSignal::play(const std::function<void(const Block&)>& visit,
                      const std::function<void()>& on_gap) const {
  Pool pool(stream_.device());
  for (const Piece& piece : pieces_) {
    if (&piece != pieces_.data() && (&piece - 1)->frames.end != piece.frames.first) on_gap();
    const Block block{pool.take<float>(piece.samples.size()), signal().channels(), piece.frames.first};
    write(stream_, piece.samples, block.samples);
    visit(block);
  }
}

std::vector<FrameSpan> HeldSignal::runs() const {
  std::vector<FrameSpan> segments;
  for (const Piece& piece : pieces_) {
    if (segments.empty() || segments.back().end != piece.frames.first) segments.push_back(piece.frames);
    segments.back().end = piece.frames.end;
  }
  return segments;
}

void HeldSignal::read_stored(std::int64_t first_frame, std::span<std::byte> to) const {
  auto piece =
      std::ranges::upper_bound(pieces_, first_frame, {}, [](const Piece& one) { return one.frames.end; });
  for (std::size_t skip = (first_frame - piece->frames.first) * frame_bytes(); !to.empty();
       ++piece, skip = 0) {
    const auto from = std::as_bytes(std::span(piece->samples)).subspan(skip);
    const std::size_t size = std::min(from.size(), to.size());
    std::copy_n(from.begin(), size, to.begin());
    to = to.subspan(size);
  }
}

}  // namespace dsp
