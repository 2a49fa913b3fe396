// The base of recordings that can be decoded only in large pieces, such as compressed chunks.
//
// A slab is a range of frames with all their channels. It may consist of parts that are decoded separately.
// Several slabs are decoded at once, one part on each thread, and are cached while they are read.
#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "core/io/recording.h"

namespace dsp {

/// A scratch buffer that only grows. Its bytes are never initialised.
class Room {
 public:
  std::span<std::byte> take(std::size_t bytes);

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t size_ = 0;
};

/// One thread's scratch buffers for decoding.
struct Workspace {
  Room one, other;
};

class ChunkedRecording : public Recording {
 public:
  /// The limit on the size of a chunk or a slab.
  static constexpr std::size_t max_bytes = std::size_t{256} << 20;
  /// Throws if a chunk exceeds `max_bytes`. `bytes` is a double, so that a product of sizes cannot overflow.
  static void check_chunk(const std::string& label, double bytes);

  void read_stored(std::int64_t first_frame, std::span<std::byte> to) const final;
  void prepare(FrameSpan wanted, Device& device) const final;

 protected:
  using Recording::Recording;

  /// The slab that holds a frame.
  [[nodiscard]] virtual FrameSpan slab_at(std::int64_t frame) const = 0;
  [[nodiscard]] virtual std::size_t parts() const { return 1; }
  /// A slab holds interleaved frames, unless a format overrides this and `copy_frames`.
  [[nodiscard]] virtual std::size_t slab_bytes(FrameSpan slab) const {
    return (slab.end - slab.first) * frame_bytes();
  }
  /// Fills `to` with the slab's frames from its frame `first` on. Any number of threads call it at once.
  virtual void copy_frames(std::span<const std::byte> slab, std::size_t first, std::span<std::byte> to) const;
  /// Fills in one part of the slab. Any number of threads call it at once.
  virtual void unpack(FrameSpan slab, std::size_t part, std::span<std::byte> to,
                      Workspace& workspace) const = 0;

  /// `slab_at` for chunks of equal length. A chunk that is too long for one slab is split over several, and
  /// decoded once for each.
  [[nodiscard]] FrameSpan slab_in_chunks(std::int64_t frame, std::int64_t chunk_frames) const;

 private:
  struct Slab {
    FrameSpan frames;
    Room room;
    std::span<std::byte> bytes;
    /// Thrown only when this slab is read, so that earlier frames are still delivered.
    std::exception_ptr failure;
  };

  std::shared_ptr<const Slab> slab_for(std::int64_t frame) const;
  std::shared_ptr<Slab> new_slab(FrameSpan frames) const;
  void unpack_on_threads(const std::vector<std::shared_ptr<Slab>>& slabs, Device& device) const;

  mutable std::mutex lock_;
  /// Keyed by the slab's end frame.
  mutable std::map<std::int64_t, std::shared_ptr<Slab>> prepared_;
  /// For each thread, the last slab that it read without `prepare`.
  mutable std::map<std::thread::id, std::shared_ptr<Slab>> strays_;
  mutable std::vector<std::shared_ptr<Slab>> spare_;
  mutable std::vector<Workspace> workspaces_ = std::vector<Workspace>(1);
};

}  // namespace dsp
