#include "core/device/stream.h"

#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/device/launch.h"
#include "kernels/copy/set_words.k"

namespace dsp {
namespace {

/// A batch is submitted once it has this many commands, so that the device works while the host queues more.
constexpr std::size_t commands_per_batch = 64;
/// Copies up to this size use a kernel. Longer ones are worth the switch to a copy engine.
constexpr std::size_t longest_kernel_copy_bytes = std::size_t{1} << 20;

}  // namespace

template <class Enqueue>
void Stream::ordered(std::span<const Use> uses, const Enqueue& enqueue) {
  for (const Use& use : uses) {
    if (&use.memory->device() != &device_)
      fail(ErrorCode::device, "a buffer of another device reached {}", device_.info().name);
  }
  if (!device_.info().is_asynchronous()) return enqueue();

  std::unique_lock lock(device_.lock_);
  while (open_value_ > batches_in_flight && !has_reached(open_value_ - batches_in_flight)) {
    const std::uint64_t oldest = open_value_ - batches_in_flight;
    lock.unlock();
    wait_on_host(oldest);
    lock.lock();
  }
  for (const Use& use : uses) {
    for (const Fence& fence : use.memory->hazards(use.access)) {
      if (fence.stream == this || fence.stream->has_reached(fence.timeline_value)) continue;
      std::uint64_t& followed = followed_values_[fence.stream];
      if (fence.timeline_value <= followed) continue;
      fence.stream->submit_through(fence.timeline_value);
      // A wait blocks its whole batch, so the commands queued so far are submitted first.
      submit_through(open_value_);
      enqueue_wait(*fence.stream, fence.timeline_value);
      followed = fence.timeline_value;
      ++device_.counts().stream_waits;
    }
  }
  enqueue();
  for (const Use& use : uses) use.memory->record(use.access, {this, open_value_});
  if (++open_commands_ == commands_per_batch) submit_through(open_value_);
}

void Stream::copy(const Bytes& from, const Bytes& to) {
  check_range(0, from.size(), to.size());
  if (from.empty()) return;
  if (const Bytes target = to.view(0, from.size()); suits_a_kernel(from) && suits_a_kernel(target)) {
    set_by_kernel(from, target, 0);
  } else {
    const std::array<Use, 2> uses{{{from.memory().get(), Access::read}, {to.memory().get(), Access::write}}};
    ordered(uses, [&] { enqueue_copy(from, to); });
  }

  DeviceCounts& counts = device_.counts();
  if (from.memory()->space() == to.memory()->space()) return;
  const bool is_upload = to.memory()->space() == Space::device;
  ++(is_upload ? counts.uploads : counts.downloads);
  (is_upload ? counts.uploaded_bytes : counts.downloaded_bytes) += from.size();
}

void Stream::fill(const Buffer<std::uint32_t>& to, std::uint32_t word) {
  if (to.empty()) return;
  if (suits_a_kernel(to.as<std::byte>())) return set_by_kernel({}, to.as<std::byte>(), word);
  ordered(std::array{Use{to.memory().get(), Access::write}}, [&] { enqueue_fill(to, word); });
}

bool Stream::suits_a_kernel(const Bytes& bytes) const {
  // With checked kernels each launch waits for its result, and a copy must not wait.
  return prefers_kernels_ && !kernels::checked && bytes.size() <= longest_kernel_copy_bytes &&
         (bytes.offset_bytes() | bytes.size()) % sizeof(std::uint32_t) == 0;
}

void Stream::set_by_kernel(const Bytes& from, const Bytes& to, std::uint32_t filling) {
  const std::size_t count = to.size() / sizeof filling;
  Launch launch(*this);
  launch.run(KernelHandle(device_, kernels::set_words),
             {.x = launch.in(from.as<std::uint32_t>()),
              .y = launch.out(to.as<std::uint32_t>()),
              .count = word(count),
              .copies = !from.empty(),
              .filling = filling},
             Grid::per_element(count));
}

void Stream::touch(Use use) {
  ordered(std::array{use}, [] {});
}

void Stream::launch(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                    std::span<const Use> uses) {
  if (grid.empty()) return;
  ++device_.counts().launches;
  ++kernel.launches;
  if (kernels::checked && device_.info().is_asynchronous())
    return launch_checked(kernel, arguments, grid, uses);
  ordered(uses, [&] { enqueue_launch(kernel, arguments, grid, uses); });
}

// Checked slices carry their sizes and no longer fit in push constants. So the kernel gets the address of a
// buffer that holds an error flag and the arguments.
void Stream::launch_checked(const LoadedKernel& kernel, std::span<const std::byte> arguments,
                            const Grid& grid, std::span<const Use> uses) {
  const std::size_t words = 1 + divide_up(arguments.size(), sizeof(std::uint64_t));
  const Buffer<std::uint64_t> packet(device_.staging(words * sizeof(std::uint64_t)), 0, words);
  const std::span on_host = packet.on_host(Access::write);
  on_host[0] = 0;
  std::memcpy(&on_host[1], arguments.data(), arguments.size());

  std::vector<Use> all(uses.begin(), uses.end());
  all.push_back({packet.memory().get(), Access::write});
  const std::uint64_t address = packet.memory()->address();
  ordered(all, [&] { enqueue_launch(kernel, std::as_bytes(std::span(&address, 1)), grid, all); });
  if (packet.on_host(Access::read)[0] != 0) fail_out_of_range(kernel);
}

void Stream::fail_out_of_range(const LoadedKernel& kernel) {
  fail(ErrorCode::device, "the kernel {} tried to reach beyond one of its buffers", kernel.info.name);
}

void Stream::submit_through(std::uint64_t timeline_value) {
  if (timeline_value < open_value_ || open_commands_ == 0) return;
  submit(open_value_);
  ++open_value_;
  open_commands_ = 0;
}

bool Stream::has_reached(std::uint64_t timeline_value) {
  if (timeline_value > reached_value_ && timeline_value < open_value_ && is_done(timeline_value))
    reached_value_ = timeline_value;
  return timeline_value <= reached_value_;
}

void Stream::wait_on_host(std::uint64_t timeline_value) {
  {
    const std::scoped_lock lock(device_.lock_);
    submit_through(timeline_value);
    if (has_reached(timeline_value)) return;
  }
  ++device_.counts().host_waits;
  await(timeline_value);
  const std::scoped_lock lock(device_.lock_);
  reached_value_ = std::max(reached_value_, timeline_value);
}

void Stream::flush() {
  if (!device_.info().is_asynchronous()) return;
  const std::scoped_lock lock(device_.lock_);
  submit_through(open_value_);
}

void Stream::finish() {
  std::unique_lock lock(device_.lock_);
  const std::uint64_t last = open_commands_ == 0 ? open_value_ - 1 : open_value_;
  lock.unlock();
  wait_on_host(last);
}

}  // namespace dsp
