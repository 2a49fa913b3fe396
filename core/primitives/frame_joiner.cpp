#include "core/primitives/frame_joiner.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {

void keep_origins_apart(ChannelTable& table, const std::vector<std::size_t>& origins) {
  if (std::ranges::count(origins, origins.front()) == std::ssize(origins)) return;
  if (std::ranges::none_of(table, [](const Channel& channel) { return channel.group || channel.position; }))
    return;
  std::map<std::pair<std::size_t, std::optional<std::int32_t>>, std::int32_t> numbers;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (table[index].is_electrode()) numbers[{origins[index], table[index].group}];
  }
  for (std::int32_t next = 0; auto& [key, number] : numbers) number = next++;
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (table[index].is_electrode()) table[index].group = numbers[{origins[index], table[index].group}];
  }
}

FrameJoiner::FrameJoiner(Stream& stream, std::size_t inputs)
    : stream_(stream),
      kernel_(stream.device(), kernels::join_channels),
      queues_(inputs),
      results_(stream.device()) {}

void FrameJoiner::Queue::remove(std::size_t frames) {
  Block& front = blocks.front();
  bytes -= front.first(frames).samples.bytes();
  front = front.after(frames);
  if (front.empty()) blocks.pop_front();
}

void FrameJoiner::push(std::size_t input, const Block& block) {
  queues_[input].blocks.push_back(block);
  queues_[input].bytes += block.samples.bytes();
  if (queues_[input].bytes > limits::held_bytes) {
    fail(ErrorCode::settings,
         "input {} is further ahead of another than the limit of {} GiB allows; check that all inputs flow, "
         "and hold less back in the other branches",
         input, limits::held_bytes >> 30);
  }
}

void FrameJoiner::clear(std::size_t input, bool is_flushed) {
  Queue& queue = queues_[input];
  for (const Block& block : std::exchange(queue.blocks, {})) queue.dropped += is_flushed ? 0 : block.frames();
  queue.bytes = 0;
}

std::size_t FrameJoiner::take_dropped() {
  std::size_t max_dropped = 0;
  for (Queue& queue : queues_) max_dropped = std::max(max_dropped, std::exchange(queue.dropped, 0));
  return max_dropped;
}

void FrameJoiner::join(Output& output) {
  while (std::ranges::none_of(queues_, [](const Queue& queue) { return queue.blocks.empty(); })) {
    std::int64_t first = std::numeric_limits<std::int64_t>::min(),
                 end = std::numeric_limits<std::int64_t>::max();
    std::size_t channels = 0;
    for (const Queue& queue : queues_) {
      first = std::max(first, queue.blocks.front().first_frame);
      end = std::min(end, queue.blocks.front().end_frame());
      channels += queue.blocks.front().channels;
    }
    std::vector<Block> parts;
    for (Queue& queue : queues_) {
      const Block front = queue.blocks.front();
      const std::size_t early = std::min<std::size_t>(first - front.first_frame, front.frames()),
                        taken = std::max<std::int64_t>(end - first, 0);
      parts.push_back(front.part(early, taken));
      queue.dropped += early;
      queue.remove(early + taken);
    }
    if (end <= first) continue;

    Block result =
        parts.size() == 1 ? parts[0] : Block{results_.take<float>((end - first) * channels), channels, first};
    Launch launch(stream_);
    for (std::size_t input = 0, column = 0; input < parts.size() && parts.size() > 1; input += 2) {
      const Block &left = parts[input],
                  right = input + 1 < parts.size() ? parts[input + 1] : Block{.channels = 0};
      launch.run(kernel_,
                 {.left = launch.in(left.samples),
                  .right = launch.in(right.samples),
                  .y = launch.out(result.samples.view(column, result.samples.size() - column)),
                  .pitch = word(channels),
                  .left_count = word(left.channels),
                  .right_count = word(right.channels),
                  .frames = word(end - first)},
                 Grid::flat((end - first) * (left.channels + right.channels)).costing(4));
      column += left.channels + right.channels;
    }
    parts.clear();
    output.put(std::move(result));
  }
}

}  // namespace dsp
