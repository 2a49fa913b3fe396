#include "core/io/block_reader.h"

#include <algorithm>
#include <atomic>

namespace dsp {
namespace {

/// Reading fewer bytes than this is faster than handing them to another thread.
constexpr std::size_t min_shared_bytes = std::size_t{128} << 10;
/// How many blocks are read, or being read, ahead of the caller.
constexpr std::size_t blocks_ahead = 2;
/// The buffers in rotation: those read ahead, one being uploaded, and one waiting for its upload.
constexpr std::size_t blocks_in_turn = blocks_ahead + 2;

}  // namespace

bool BlockReader::gains_by_reading_ahead(const Device& device, std::size_t block_bytes) {
  return device.info().is_asynchronous() && block_bytes >= min_shared_bytes;
}

BlockReader::BlockReader(Device& device, std::shared_ptr<const Recording> recording, Selection selection,
                         Settings settings)
    : device_(device.shared_from_this()),
      recording_(std::move(recording)),
      runs_(recording_->runs()),
      selection_(std::move(selection)),
      settings_(settings),
      pool_(device, Space::host, blocks_in_turn),
      end_frame_(recording_->frames()) {
  // Allocates the pinned buffers before streaming starts. Pinning is slower than filling, and blocks the
  // driver for every thread.
  const std::size_t block_bytes =
      settings.block_frames * selection_.signal().channels() * traits(recording_->format()).bytes;
  const auto blocks = static_cast<std::size_t>(recording_->frames() / settings.block_frames);
  std::vector<Bytes> pinned;
  while (settings.reads_ahead && pinned.size() < std::min(blocks, blocks_in_turn))
    pinned.push_back(pool_.take<std::byte>(block_bytes));
}

void BlockReader::seek(std::int64_t first_frame, std::int64_t end_frame) {
  ahead_ = {};
  ready_.clear();
  failure_ = nullptr;
  next_frame_ = rest_of_run(first_frame).first;
  end_frame_ = std::min(end_frame, recording_->frames());
}

void BlockReader::seek(std::vector<FrameSpan> spans) {
  ahead_ = {};
  runs_ = std::move(spans);
  seek(0, runs_.empty() ? 0 : runs_.back().end);
}

void BlockReader::extend(std::shared_ptr<const Recording> recording) {
  ahead_ = {};
  recording_ = std::move(recording);
  runs_ = recording_->runs();
}

FrameSpan BlockReader::rest_of_run(std::int64_t frame) const {
  const auto run = std::ranges::upper_bound(runs_, frame, {}, &FrameSpan::end);
  return run == runs_.end() ? FrameSpan{frame, frame} : FrameSpan{std::max(frame, run->first), run->end};
}

BlockReader::Stored BlockReader::next() {
  Stored block;
  if (settings_.reads_ahead) {
    if (!ahead_.joinable()) {
      ahead_ =
          std::jthread([this, first = next_frame_](const std::stop_token& stop) { read_ahead(stop, first); });
    }
    std::unique_lock locked(lock_);
    changed_.wait(locked, [&] { return !ready_.empty() || failure_; });
    if (ready_.empty()) std::rethrow_exception(failure_);
    block = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
  } else {
    block = read(next_frame_);
  }
  next_frame_ = rest_of_run(block.end_frame).first;
  return block;
}

BlockReader::Stored BlockReader::read(std::int64_t first_frame) {
  const std::int64_t end_frame =
      std::min({first_frame + settings_.block_frames, rest_of_run(first_frame).end, end_frame_});
  recording_->prepare({first_frame, end_frame}, *device_);
  const auto frames = static_cast<std::size_t>(end_frame - first_frame);
  const std::size_t frame_bytes = selection_.signal().channels() * traits(recording_->format()).bytes;
  Bytes bytes = pool_.take<std::byte>(frames * frame_bytes);
  const std::span<std::byte> to = bytes.on_host(Access::write);

  const std::size_t shares =
      std::clamp<std::size_t>(frames * recording_->frame_bytes() / min_shared_bytes, 1, frames);
  const auto read_shares = [&](std::size_t first_share, std::size_t end_share) {
    const std::size_t first = frames * first_share / shares, end = frames * end_share / shares;
    recording_->read(first_frame + static_cast<std::int64_t>(first), selection_,
                     to.subspan(first * frame_bytes, (end - first) * frame_bytes));
  };
  if (!settings_.reads_ahead) {
    device_->host_threads().for_each_run(shares, read_shares);
  } else {
    // Leaves a quarter of the cores free. The streaming thread needs one, and a reader that is descheduled
    // would delay the whole block.
    const std::size_t threads = device_->host_threads().count() - device_->host_threads().count() / 4;
    std::atomic<std::size_t> claimed = 0;
    device_->host_threads().for_each_run(std::min(shares, threads), [&](std::size_t, std::size_t) {
      for (std::size_t share = claimed++; share < shares; share = claimed++) read_shares(share, share + 1);
    });
  }
  return {std::move(bytes), first_frame, end_frame};
}

void BlockReader::read_ahead(const std::stop_token& stop, std::int64_t first_frame) try {
  for (std::int64_t frame = first_frame; frame < end_frame_ && !stop.stop_requested();) {
    Stored block = read(frame);
    frame = rest_of_run(block.end_frame).first;
    std::unique_lock locked(lock_);
    ready_.push_back(std::move(block));
    changed_.notify_all();
    changed_.wait(locked, stop, [&] { return ready_.size() < blocks_ahead; });
  }
} catch (...) {
  const std::scoped_lock locked(lock_);
  failure_ = std::current_exception();
  changed_.notify_all();
}

}  // namespace dsp
