#include "core/stages/spatial/whiten.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/learn/whitening.h"

namespace dsp {
namespace {

constexpr std::size_t frames_per_neighbour = 30;

/// Beyond this, sums in float32 may miss the tolerance.
constexpr double max_inner_gain = 100;

/// How large the terms of a row are that cancel to an output of variance 1.
double largest_inner_gain(const SparseMatrix& matrix, const CovarianceOf& covariance) {
  double largest = 0;
  for (const SparseRow& row : matrix) {
    if (row.columns.size() < 2) continue;
    double power = 0;
    for (std::size_t term = 0; term < row.columns.size(); ++term)
      power += std::pow(row.weights[term], 2) * covariance(row.columns[term], row.columns[term]);
    largest = std::max(largest, power);
  }
  return std::sqrt(largest);
}

Neighbourhoods neighbourhoods_for(const ChannelTable& table, const Whiten::Settings& settings) {
  if (settings.neighbours > 0 && settings.radius_um > 0) {
    fail(ErrorCode::settings, "neighbours={} and radius={} are both set; choose one", settings.neighbours,
         settings.radius_um);
  }
  if (settings.radius_um > 0) return neighbours_within(table, settings.radius_um);
  const auto active = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_active));
  const std::size_t size =
      settings.neighbours > 0 ? std::min<std::size_t>(settings.neighbours, active) : active;
  // Lists, covariances, eigenvectors and weights take about this much for each entry of the matrix.
  constexpr std::size_t bytes_per_weight = 48;
  if (active * size * bytes_per_weight > limits::held_bytes) {
    fail(ErrorCode::settings,
         "whitening {} channels with {} neighbours each would pass the limit of {} GiB; set neighbours to "
         "fewer",
         active, size, limits::held_bytes >> 30);
  }
  return settings.neighbours > 0 ? nearest_neighbours(table, size) : all_neighbours(table);
}

SparseMatrix load_matrix(const std::string& path, const ChannelTable& table) {
  const Array file = load_parameters("matrix-file", path);
  const std::size_t channels = table.size();
  if (file.shape != std::vector{channels, channels}) {
    fail(ErrorCode::settings, "matrix-file={} is {}, but {} channels need {} x {}", path,
         describe_shape(file.shape), channels, channels, channels);
  }
  SparseMatrix matrix(channels);
  for (std::uint32_t row = 0; row < channels; ++row) {
    for (std::uint32_t column = 0; column < channels; ++column) {
      // Whatever the file says, only usable electrodes are mixed.
      const bool is_mixed = table[row].is_active() && table[column].is_active();
      const double weight = is_mixed ? file.values[row * channels + column] : row == column ? 1 : 0;
      if (!std::isfinite(static_cast<float>(weight)))
        fail(ErrorCode::settings, "matrix-file={} holds {}, which is beyond float32", path, weight);
      matrix[row].add(column, weight);
    }
  }
  return matrix;
}

}  // namespace

Whiten::Whiten(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, !settings.matrix_file.empty()),
      epsilon_(settings.epsilon),
      multiply_(stream()) {
  for (Channel& channel : declared_output().table) {
    if (!channel.is_active()) continue;
    channel.unit.clear();
    channel.resolution = normalised_resolution;
  }
  if (!settings.matrix_file.empty()) {
    use(load_matrix(settings.matrix_file, input().table));
    return;
  }
  const std::size_t channels = input().channels();
  if (!settings.save_file.empty() && channels * channels * sizeof(double) >= limits::parameter_file_bytes) {
    fail(ErrorCode::settings, "save-file={} would hold {} x {} weights, which passes the limit of {} MiB",
         settings.save_file, channels, channels, limits::parameter_file_bytes >> 20);
  }
  neighbourhoods_ = neighbourhoods_for(input().table, settings);
  covariance_.emplace(stream(), neighbourhoods_);
}

void Whiten::use(SparseMatrix matrix) {
  multiply_.set(matrix, matrix.size());
  matrix_ = std::move(matrix);
}

bool Whiten::learn(const Block& frames) {
  std::size_t largest = 0;
  for (const auto& neighbours : neighbourhoods_) largest = std::max(largest, neighbours.size());
  // So few frames span fewer directions than there are channels.
  if (frames.frames() <= largest) {
    context().logger.warn(
        fmt::format("{} frames are too few to whiten {} channels together, so the signal passes unchanged",
                    frames.frames(), largest));
    return false;
  }
  if (frames.frames() < frames_per_neighbour * largest) {
    context().logger.warn(
        fmt::format("{} frames give a poor estimate for {} neighbours; calibrate on at least {}",
                    frames.frames(), largest, frames_per_neighbour * largest));
  }
  covariance_->measure(frames);
  use(whitening_matrix(neighbourhoods_, std::cref(*covariance_), epsilon_, device().arena()));
  if (const double gain = largest_inner_gain(matrix_, std::cref(*covariance_)); gain > max_inner_gain) {
    context().logger.warn(fmt::format(
        "some channels are nearly sums of others, so whitening magnifies rounding {:.0f} times and may "
        "be off by more than 1e-5; raise epsilon",
        gain));
  }
  covariance_.reset();
  neighbourhoods_ = {};
  return true;
}

Array Whiten::learned() const { return dense_parameters(matrix_, matrix_.size()); }

void Whiten::apply(const Block& block, Output& output) {
  if (matrix_.empty()) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  multiply_.run(block, result);
  output.put(std::move(result));
}

}  // namespace dsp
