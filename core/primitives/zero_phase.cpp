#include "core/primitives/zero_phase.h"

#include <algorithm>

#include "core/base/limits.h"

namespace dsp {
namespace {

/// What the backward pass's wrong start may add to the error, out of a tolerance of 1e-5.
constexpr double start_error = 2e-6;

std::size_t batch_for(const Setup& setup, std::size_t margin, std::size_t padding) {
  // A queue needs room for the margin twice, and for a batch.
  const std::size_t room = limits::held_bytes / (setup.input.channels() * sizeof(float));
  const std::size_t margins = setup.is_live || 8 * margin > room ? 1 : 4;
  return std::max(margins * margin, padding + 1);
}

/// On a CPU, later stages get pieces that stay in the cache. On a GPU the further launches would cost more.
std::size_t piece_frames_for(const Setup& setup) {
  const DeviceInfo& device = setup.stream.device().info();
  return device.is_asynchronous() ? SIZE_MAX : preferred_block_frames(setup.input.channels(), device.limits);
}

std::size_t checked_margin(const Setup& setup, const Cascade& cascade, std::string_view cause) {
  const auto margin = static_cast<std::size_t>(decay_frames(cascade.sections, start_error));
  check_held_frames(cause, 2 * static_cast<double>(margin), setup.input.channels());
  return margin;
}

}  // namespace

ZeroPhase::ZeroPhase(const Setup& setup, const Cascade& cascade, std::size_t padding, std::string_view cause)
    : channels_(setup.input.channels()),
      padding_(padding),
      margin_(checked_margin(setup, cascade, cause)),
      batch_(batch_for(setup, margin_, padding)),
      piece_frames_(piece_frames_for(setup)),
      forward_(setup.stream, channels_, cascade, Recursion::Direction::forwards),
      backward_(setup.stream, channels_, cascade, Recursion::Direction::backwards),
      digital_(setup.stream, setup.input.table),
      edges_(setup.stream, Edge::odd),
      input_(setup.stream, channels_),
      filtered_(setup.stream, channels_),
      padding_pool_(setup.stream.device()),
      results_(setup.stream.device()) {}

bool ZeroPhase::retune(const Setup& setup, const Cascade& cascade, std::string_view cause) {
  if (!forward_.is_near(cascade)) return false;
  margin_ = checked_margin(setup, cascade, cause);
  batch_ = batch_for(setup, margin_, padding_);
  forward_.tune(cascade);
  backward_.tune(cascade);
  return true;
}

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
  edges_.after(input_.all(), made);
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
  edges_.before(input_.all(), made);
  forward_.restart(Recursion::Start::steady);
  forwards(made);
  filtered_.clear();
  forwards(input_.all());
  is_running_ = true;
}

void ZeroPhase::forwards(const Block& block) {
  const Block result = filtered_.extend(block.first_frame, block.frames());
  forward_.run(block, result);
  digital_.restore(block, result);
}

void ZeroPhase::backwards(std::size_t frames, std::size_t piece_frames, Output& output) {
  const Block held = filtered_.all();
  const Block result{results_.take<float>(held.samples.size()), channels_, held.first_frame};
  backward_.restart(Recursion::Start::steady);
  backward_.run(held, result);
  digital_.restore(held.first(frames), result.first(frames));
  filtered_.keep_last(held.frames() - frames);
  const std::size_t pieces = std::max<std::size_t>(frames / piece_frames, frames > 0 ? 1 : 0);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::size_t first = frames * piece / pieces;
    output.put(result.part(first, frames * (piece + 1) / pieces - first));
  }
}

}  // namespace dsp
