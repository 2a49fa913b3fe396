#include "core/stages/spatial/decoder.h"

#include <Eigen/Core>
#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The memory of a feedback that never forgets, as when a velocity is summed to a position.
constexpr std::size_t endless_frames = std::size_t{1} << 24;

/// The frames after which the state has decayed, as a power of two.
std::size_t memory_of(const std::vector<double>& feedback, std::size_t states) {
  if (feedback.empty()) return 0;
  const auto size = static_cast<Eigen::Index>(states);
  RowMajorMatrix power = Eigen::Map<const RowMajorMatrix>(feedback.data(), size, size);
  for (std::size_t frames = 1; frames < endless_frames; frames *= 2) {
    const double gain = power.cwiseAbs().rowwise().sum().maxCoeff();
    if (gain < 3e-4) return frames;
    // Sums of sums grow too, but never this far.
    if (gain > 1e30)
      fail(ErrorCode::settings,
           "feedback-file has an eigenvalue beyond 1, so the output would grow without end");
    power = power * power;
  }
  return endless_frames;
}

Montage side_by_side(const std::vector<Montage>& montages) {
  Montage all;
  for (const Montage& one : montages) {
    all.matrix.insert(all.matrix.end(), one.matrix.begin(), one.matrix.end());
    all.table.insert(all.table.end(), one.table.begin(), one.table.end());
  }
  return all;
}

struct LatestBlock final : Output {
  void put(Block next) override { block = std::move(next); }
  void put(Events /*events*/) override {}

  Block block;
};

}  // namespace

Decoder::Decoder(const OpContext& context, const std::vector<Montage>& by_lag, std::vector<double> feedback)
    : Op(context),
      products_(context, side_by_side(by_lag)),
      lags_(by_lag.size() - 1),
      decoded_(channels_where(by_lag.front().table, &Channel::is_electrode)),
      feedback_(std::move(feedback)),
      memory_frames_(memory_of(feedback_, decoded_.size())) {
  declared_output().table = by_lag.front().table;
}

std::vector<std::int32_t> Decoder::outputs_showing(const Fault& fault) {
  std::vector<std::int32_t> outputs = products_.outputs_showing(fault);
  if (!outputs.empty() && !feedback_.empty()) return {decoded_.begin(), decoded_.end()};
  for (std::int32_t& index : outputs) index %= static_cast<std::int32_t>(output().channels());
  std::ranges::sort(outputs);
  outputs.erase(std::ranges::unique(outputs).begin(), outputs.end());
  return outputs;
}

void Decoder::process(const Block& block, Output& output) {
  const std::size_t channels = this->output().channels(), width = products_.output().channels();
  const std::size_t max_frames = preferred_block_frames(width, device().limits());
  for (Block rest = block; !rest.empty();) {
    const Block part = rest.first(std::min(rest.frames(), max_frames));
    rest = rest.after(part.frames());
    LatestBlock latest;
    products_.process(part, latest);
    const std::vector<float> products = download(stream(), latest.block.samples);
    if (pending_.empty()) start_segment(products);
    std::vector<float> frames(part.frames() * channels);
    for (std::size_t frame = 0; frame < part.frames(); ++frame)
      decode(std::span(products).subspan(frame * width, width),
             std::span(frames).subspan(frame * channels, channels));
    Block result = new_block(part.first_frame, part.frames());
    write(stream(), frames, result.samples);
    output.put(std::move(result));
  }
}

// The frames before the segment count as copies of its first, and the output before it as 0.
void Decoder::start_segment(std::span<const float> products) {
  const std::size_t size = decoded_.size();
  pending_.assign((lags_ + 1) * size, 0);
  latest_.assign(size, 0);
  for (std::size_t lag = lags_; lag > 0; --lag) {
    for (std::size_t index = 0; index < size; ++index) {
      pending_[(lag - 1) * size + index] =
          pending_[lag * size + index] + products[lag * output().channels() + decoded_[index]];
    }
  }
}

void Decoder::decode(std::span<const float> products, std::span<float> frame) {
  const std::size_t size = decoded_.size();
  const auto states = static_cast<Eigen::Index>(size);
  if (!feedback_.empty()) {
    Eigen::Map<Eigen::VectorXd>(pending_.data(), states).noalias() +=
        Eigen::Map<const RowMajorMatrix>(feedback_.data(), states, states)
            .lazyProduct(Eigen::Map<const Eigen::VectorXd>(latest_.data(), states));
  }
  std::ranges::copy(products.first(frame.size()), frame.begin());
  for (std::size_t index = 0; const std::size_t channel : decoded_) {
    latest_[index] = pending_[index] + products[channel];
    frame[channel] = static_cast<float>(latest_[index]);
    for (std::size_t lag = 1; lag <= lags_; ++lag)
      pending_[(lag - 1) * size + index] =
          pending_[lag * size + index] + products[lag * frame.size() + channel];
    pending_[lags_ * size + index++] = 0;
  }
}

void Decoder::reset() {
  products_.reset();
  pending_.clear();
}

std::size_t Decoder::take_over(const Op& old) {
  const auto* before = dynamic_cast<const Decoder*>(&old);
  if (!before) return memory_frames_ == endless_frames ? lags_ : settling_frames();
  pending_ = before->pending_;
  latest_ = before->latest_;
  return 0;
}

}  // namespace dsp
