#include "core/io/layouts/chunked_recording.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/device.h"

namespace dsp {
namespace {

/// The limit on data that is decompressed ahead, however many threads there are.
constexpr std::size_t max_ahead_bytes = std::size_t{512} << 20;
/// Decompressing fewer bytes than this is faster than handing them to another thread.
constexpr std::size_t min_thread_bytes = std::size_t{256} << 10;

}  // namespace

std::span<std::byte> Room::take(std::size_t bytes) {
  if (bytes > size_) {
    data_.reset();
    size_ = 0;
    // A sixteenth extra, because compressed chunks differ a little in size.
    data_ = std::make_unique_for_overwrite<std::byte[]>(bytes + bytes / 16);
    size_ = bytes + bytes / 16;
  }
  return {data_.get(), bytes};
}

void ChunkedRecording::check_chunk(const std::string& label, double bytes) {
  if (bytes > max_bytes) {
    fail(ErrorCode::format,
         "{} has a chunk of {:.0f} bytes, beyond the limit of {} MiB; save it in smaller chunks", label,
         bytes, max_bytes >> 20);
  }
}

FrameSpan ChunkedRecording::slab_in_chunks(std::int64_t frame, std::int64_t chunk_frames) const {
  const auto slab_frames = static_cast<std::int64_t>(max_bytes / frame_bytes());
  const std::int64_t chunk = frame - frame % chunk_frames, first = frame - (frame - chunk) % slab_frames;
  return {first, std::min({first + slab_frames, chunk + chunk_frames, frames()})};
}

void ChunkedRecording::copy_frames(std::span<const std::byte> slab, std::size_t first,
                                   std::span<std::byte> to) const {
  std::copy_n(&slab[first * frame_bytes()], to.size(), to.data());
}

void ChunkedRecording::read_stored(std::int64_t first_frame, std::span<std::byte> to) const {
  for (std::int64_t frame = first_frame; !to.empty();) {
    const auto slab = slab_for(frame);
    if (slab->failure) std::rethrow_exception(slab->failure);
    const std::size_t count = std::min((slab->frames.end - frame) * frame_bytes(), to.size());
    copy_frames(slab->bytes, frame - slab->frames.first, to.first(count));
    to = to.subspan(count);
    frame = slab->frames.end;
  }
}

std::shared_ptr<const ChunkedRecording::Slab> ChunkedRecording::slab_for(std::int64_t frame) const {
  std::unique_lock locked(lock_);
  const auto found = prepared_.upper_bound(frame);
  if (found != prepared_.end() && found->second->frames.first <= frame) return found->second;
  std::shared_ptr<Slab>& stray = strays_[std::this_thread::get_id()];
  if (!stray || stray->frames != slab_at(frame)) {
    if (stray) spare_.push_back(std::exchange(stray, nullptr));
    const auto slab = new_slab(slab_at(frame));
    locked.unlock();
    Workspace workspace;
    for (std::size_t part = 0; part < parts(); ++part) unpack(slab->frames, part, slab->bytes, workspace);
    stray = slab;
  }
  return stray;
}

std::shared_ptr<ChunkedRecording::Slab> ChunkedRecording::new_slab(FrameSpan frames) const {
  if (spare_.empty()) spare_.push_back(std::make_shared<Slab>());
  auto slab = std::move(spare_.back());
  spare_.pop_back();
  slab->frames = frames;
  slab->bytes = slab->room.take(slab_bytes(frames));
  slab->failure = nullptr;
  return slab;
}

void ChunkedRecording::prepare(FrameSpan wanted, Device& device) const {
  std::int64_t frame = wanted.first;
  for (auto slab = prepared_.upper_bound(frame); slab != prepared_.end(); ++slab) {
    if (slab->second->frames.first <= frame) frame = slab->first;
  }
  if (frame >= wanted.end) return;

  std::erase_if(prepared_, [&](const auto& entry) {
    const bool is_stale = entry.first <= wanted.first || entry.first > frame;
    if (is_stale) spare_.push_back(entry.second);
    return is_stale;
  });
  const auto threads = static_cast<std::size_t>(device.host_threads().count());
  std::vector<std::shared_ptr<Slab>> batch;
  for (std::size_t bytes = 0; frame < frames(); frame = batch.back()->frames.end) {
    const FrameSpan next = slab_at(frame);
    const bool keeps_all_busy = batch.size() * parts() >= threads && bytes >= threads * min_thread_bytes;
    bytes += slab_bytes(next);
    if (frame >= wanted.end && (keeps_all_busy || bytes > max_ahead_bytes)) break;
    batch.push_back(new_slab(next));
  }
  unpack_on_threads(batch, device);
  for (const auto& slab : batch) prepared_[slab->frames.end] = slab;
}

void ChunkedRecording::unpack_on_threads(const std::vector<std::shared_ptr<Slab>>& slabs,
                                         Device& device) const {
  const std::size_t tasks = slabs.size() * parts();
  const std::size_t workers = std::min<std::size_t>(device.host_threads().count(), tasks);
  if (workspaces_.size() < workers) workspaces_.resize(workers);
  std::atomic<std::size_t> next = 0;
  device.host_threads().for_each_run(workers, [&](std::size_t worker, std::size_t /*end*/) {
    for (std::size_t task = next++; task < tasks; task = next++) {
      Slab& slab = *slabs[task / parts()];
      try {
        unpack(slab.frames, task % parts(), slab.bytes, workspaces_[worker]);
      } catch (...) {
        const std::scoped_lock locked(lock_);
        slab.failure = std::current_exception();
      }
    }
  });
}

}  // namespace dsp
