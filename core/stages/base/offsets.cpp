#include "core/stages/base/offsets.h"

#include <algorithm>
#include <cmath>

#include "core/device/transfers.h"

namespace dsp {
namespace {

constexpr std::int64_t kept_offset_frames = 16;
constexpr double offset_span_s = 0.5;
/// In noise without offsets, a mean passes this many standard errors once in 40000 times.
constexpr double clear_step_errors = 6;

}  // namespace

Offsets::Offsets(const OpContext& context)
    : stream_(context.stream),
      hop_(std::max<std::int64_t>(context.input.rate.frames(offset_span_s / kept_offset_frames), 1)) {}

void Offsets::push(const Block& block) {
  const std::int64_t first = std::max(block.first_frame, block.end_frame() - kept_offset_frames * hop_);
  for (std::int64_t frame = (first + hop_ - 1) / hop_ * hop_; frame < block.end_frame(); frame += hop_) {
    frames_.push_back(download(stream_, block.part(frame - block.first_frame, 1).samples));
    if (std::ssize(frames_) > kept_offset_frames) frames_.pop_front();
  }
}

std::optional<double> Offsets::step(const OfFrame& difference) const {
  if (std::ssize(frames_) < kept_offset_frames / 2) return {};
  const auto count = static_cast<double>(frames_.size());
  double mean = 0, square = 0;
  for (const std::vector<float>& frame : frames_) {
    const double value = difference(frame);
    mean += value / count;
    square += value * value / count;
  }
  const double error = std::sqrt(std::max(square - mean * mean, 0.0) / (count - 1));
  return std::abs(mean) > clear_step_errors * error ? mean : 0;
}

}  // namespace dsp
