#include "core/primitives/zero_phase.h"

#include <algorithm>

#include "core/base/limits.h"

namespace dsp {
namespace {

/// The error allowed for the backward pass's wrong initial state, out of a total tolerance of 1e-5.
constexpr double start_error = 2e-6;

std::size_t batch_for(const OpContext& context, std::size_t margin, std::size_t padding) {
  // The queue must have room for two margins and a batch.
  const std::size_t room = limits::held_bytes / (context.input.channels() * sizeof(float));
  const std::size_t margins = context.is_live || 8 * margin > room ? 1 : 4;
  return std::max(margins * margin, padding + 1);
}

std::size_t checked_margin(const OpContext& context, const Cascade& cascade, std::string_view cause) {
  const auto margin = static_cast<std::size_t>(decay_frames(cascade.sections, start_error));
  check_held_frames(cause, 2 * static_cast<double>(margin), context.input.channels());
  return margin;
}

}  // namespace

ZeroPhase::ZeroPhase(const OpContext& context, const Cascade& cascade, std::size_t padding,
                     std::string_view cause)
    : channels_(context.input.channels()),
      padding_(padding),
      margin_(checked_margin(context, cascade, cause)),
      batch_(batch_for(context, margin_, padding)),
      piece_frames_(cached_block_frames(channels_, context.stream.device().limits())),
      forward_(context.stream, channels_, cascade, SosFilter::Direction::forwards),
      backward_(context.stream, channels_, cascade, SosFilter::Direction::backwards),
      digital_(context.stream, context.input.table),
      padder_(context.stream, PadMode::odd),
      input_(context.stream, channels_),
      filtered_(context.stream, channels_),
      padding_pool_(context.stream.device()),
      batches_(context.stream.device()),
      margins_(context.stream.device()) {}

void ZeroPhase::process(const Block& block, Output& output) {
  const std::size_t mirrored = padding_ + 1;
  Block rest = block;
  if (!is_running_) {
    const std::size_t taken = std::min(mirrored - input_.frames(), block.frames());
    input_.append(block.first(taken));
    if (input_.frames() < mirrored) return;
    start(padding_);
    rest = block.after(taken);
  }
  forwards(rest);
  input_.keep_last(mirrored - std::min(mirrored, rest.frames()));
  input_.append(rest.last(std::min(mirrored, rest.frames())));
  if (filtered_.frames() >= margin_ + batch_)
    backwards(filtered_.frames() - margin_, std::max(piece_frames_, block.frames()), output);
}

void ZeroPhase::drain(Output& output) {
  if (input_.empty()) return;
  const std::size_t padding = input_.frames() - 1;
  if (!is_running_) start(padding);
  const std::size_t frames = filtered_.frames();
  const Block made{padding_pool_.take<float>(padding * channels_), channels_, input_.all().end_frame()};
  padder_.after(input_.all(), made);
  forwards(made);
  backwards(frames, piece_frames_, output);
  reset();
}

void ZeroPhase::reset() {
  input_.clear();
  filtered_.clear();
  is_running_ = false;
}

void ZeroPhase::start(std::size_t padding) {
  const Block made{padding_pool_.take<float>(padding * channels_), channels_};
  padder_.before(input_.all(), made);
  forward_.restart(SosFilter::Start::steady);
  forwards(made);
  filtered_.clear();
  forwards(input_.all());
  is_running_ = true;
}

void ZeroPhase::make_room(std::size_t more_frames) {
  const std::size_t needed = filtered_.frames() + more_frames;
  if (needed <= filtered_.capacity()) return;
  // The room grows in a few large steps, since each copies the queue. A short signal never needs all of it.
  if (needed > room_frames_)
    room_frames_ =
        std::max(needed, std::min({8 * needed, margin_ + batch_ + more_frames, filtered_.max_capacity()}));
  filtered_.move_to(batches_.take<float>(room_frames_ * channels_));
}

void ZeroPhase::forwards(const Block& block) {
  make_room(block.frames());
  const Block result = filtered_.extend(block.first_frame, block.frames());
  forward_.run(block, result);
  digital_.restore(block, result);
}

void ZeroPhase::backwards(std::size_t frames, std::size_t piece_frames, Output& output) {
  const Block held = filtered_.all();
  filtered_.keep_last(held.frames() - frames);
  filtered_.move_to(margins_.take<float>(filtered_.frames() * channels_));
  // Digital channels are copied back after the pass, which therefore must not overwrite them.
  const Block result =
      digital_.empty() ? held : Block{batches_.take<float>(held.samples.size()), channels_, held.first_frame};
  backward_.restart(SosFilter::Start::steady);
  backward_.run(held, result);
  digital_.restore(held.first(frames), result.first(frames));
  const std::size_t pieces = std::max<std::size_t>(frames / piece_frames, frames > 0 ? 1 : 0);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::size_t first = frames * piece / pieces;
    output.put(result.part(first, frames * (piece + 1) / pieces - first));
  }
}

}  // namespace dsp
