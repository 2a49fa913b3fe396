#include "core/stages/base/windowed_op.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

std::vector<std::size_t> measured_channels(const ChannelTable& table) {
  auto channels =
      channels_where(table, [](const Channel& channel) { return channel.kind != ChannelKind::digital; });
  if (channels.empty())
    fail(ErrorCode::settings,
         "all {} channels are digital, and have no measure; select electrodes or analog inputs",
         table.size());
  return channels;
}

}  // namespace

WindowedOp::WindowedOp(const OpContext& context, const WindowSettings& settings)
    : Op(context),
      measured_(measured_channels(input().table)),
      selected_(device()),
      windows_(stream(), input().rate, measured_.size(), settings) {
  declared_output() = {grid().rate, subset(input().table, measured_)};
  for (Channel& channel : declared_output().table) channel.delay_s = 0;
  if (measured_.size() < input().channels())
    selector_.emplace(stream()).set(selection_matrix(measured_), input().channels());
}

void WindowedOp::process(const Block& block, Output& output) {
  Block kept = block;
  if (selector_) {
    kept = {selected_.take<float>(block.frames() * measured_.size()), measured_.size(), block.first_frame};
    selector_->run(block, kept);
  }
  const Windows::Ready ready = windows_.push(kept);

  // Limit the size of each output block, since spectra with a short hop are far larger than their input.
  const std::size_t room = std::max(block.samples.size(), device().limits().block_bytes / sizeof(float));
  const auto max_frames = static_cast<std::int64_t>(divide_up(room, this->output().channels()));
  for (std::int64_t first = ready.first, end = first + static_cast<std::int64_t>(ready.count); first < end;
       first += max_frames) {
    Block result = new_block(first, std::min(max_frames, end - first));
    for (const Windows::Span& span : ready.spans) {
      const std::int64_t from = std::max(first, span.first),
                         to =
                             std::min(result.end_frame(), span.first + static_cast<std::int64_t>(span.count));
      if (from < to)
        measure(windows_.part(span, from - span.first, to - from).frames,
                result.part(from - first, to - from));
    }
    inspect(result);
    output.put(std::move(result));
  }
}

}  // namespace dsp
