// dspwhiten: decorrelates the usable electrodes and scales each to a variance near 1, by ZCA whitening.
//
// As in Kilosort, it can be local: each channel then takes its own row from the ZCA matrix of its
// neighbourhood.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "core/base/limits.h"
#include "core/design/learn/median_noise.h"
#include "core/design/learn/noise_profile.h"
#include "core/design/learn/whitening.h"
#include "core/primitives/covariance.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/mixer.h"
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Whiten final : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings {
    int neighbours = 0;
    double radius_um = 0;
    double epsilon = 1e-6;
    ArraySource matrix_file;
  };

  Whiten(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::any model() const override { return mixer_.usual(); }
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override {
    return users_[fault.channel];
  }

 private:
  bool learn(const Block& frames) override;
  void adopt(const std::any& model) override;
  [[nodiscard]] Array learned() const override;
  void apply(const Block& block, Output& output) override;
  void forget_segment() override { mixer_.reset(); }
  /// The matrix that keeps these channels out of all others.
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) const;
  /// Sets the deviations of the channels to 0 whose outage has spoilt the calibration. Returns the
  /// `weak_share` for `whitening_matrix`.
  double pass_over_outages(std::int64_t first_frame, std::vector<double>& deviations) const;

  double epsilon_;
  Neighbourhoods neighbourhoods_;
  /// For each input, the outputs that use it. They are known before the weights are.
  std::vector<std::vector<std::int32_t>> users_;
  std::optional<Covariance> covariance_;
  /// If the calibration was too short it gets no matrix, and blocks pass through unchanged.
  Mixer mixer_;
};

constexpr std::size_t frames_per_neighbour = 30;

/// With a larger inner gain, the rounding error of float32 may exceed the tolerance of 1e-5.
constexpr double max_inner_gain = 100;

/// The inner gain of a row is the root of the summed variances of its terms. The terms cancel to an output of
/// variance 1, so their rounding errors are magnified by this factor.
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

SparseMatrix load_matrix(const ArraySource& source, const ChannelTable& table) {
  const Array file = load_channel_matrix("matrix-file", source, table);
  const std::size_t channels = table.size();
  if (file.shape != std::vector{channels, channels}) {
    fail(ErrorCode::settings, "matrix-file={} is {}, but {} channels need {} x {}", source,
         describe_shape(file.shape), channels, channels, channels);
  }
  SparseMatrix matrix(channels);
  for (std::uint32_t row = 0; row < channels; ++row) {
    for (std::uint32_t column = 0; column < channels; ++column) {
      // Whatever the file says, only usable electrodes are mixed.
      const bool is_mixed = table[row].is_active() && table[column].is_active();
      const double weight = is_mixed ? file.values[row * channels + column] : row == column ? 1 : 0;
      if (!std::isfinite(static_cast<float>(weight)))
        fail(ErrorCode::settings, "matrix-file={} holds {}, which is beyond float32", source, weight);
      matrix[row].add(column, weight);
    }
  }
  return matrix;
}

Whiten::Whiten(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, !settings.matrix_file.empty()),
      epsilon_(settings.epsilon),
      mixer_(this->context(), [this](const OutageList& list) { return matrix_during(list); }) {
  mixer_.prepare();
  for (Channel& channel : declared_output().table) {
    if (!channel.is_active()) continue;
    channel.unit.clear();
    channel.resolution = normalised_resolution;
    channel.is_whitened = true;
  }
  const std::size_t channels = input().channels();
  if (!learns()) {
    if (!settings.matrix_file.empty()) mixer_.set(load_matrix(settings.matrix_file, input().table));
    users_ = users_of(channels,
                      context.model ? std::any_cast<const SparseMatrix&>(*context.model) : mixer_.usual(),
                      &SparseRow::columns);
    return;
  }
  if (!settings.save_file.empty() && channels * channels * sizeof(double) >= limits::parameter_file_bytes) {
    fail(ErrorCode::settings, "save-file={} would hold {} x {} weights, which passes the limit of {} MiB",
         settings.save_file, channels, channels, limits::parameter_file_bytes >> 20);
  }
  neighbourhoods_ =
      whitening_neighbourhoods(input().table, settings.neighbours, settings.radius_um, context.logger);
  users_ = users_of(channels, neighbourhoods_);
  covariance_.emplace(stream(), neighbourhoods_);
}

SparseMatrix Whiten::matrix_during(const OutageList& list) const {
  std::vector<std::uint32_t> channels;
  for (const Outage& outage : list) channels.push_back(outage.channel);
  return with_predicted_inputs(mixer_.usual(), channels);
}

double Whiten::pass_over_outages(std::int64_t first_frame, std::vector<double>& deviations) const {
  // The calibration filter drops a swing unless it fills most of the time. One that is left is this much
  // larger than the other channels.
  constexpr double swing_ratio = 5;
  std::vector<double> all = deviations;
  const double usual = usual_deviation(input().table, all);
  Outages labels(input().rate);
  std::vector<std::int32_t> spoilt;
  for (const Fault& fault : faults_of_calibration()) {
    if (fault.is_label()) labels.add(fault);
    if (fault.kind == Fault::Kind::swing && all[fault.channel] > swing_ratio * usual)
      spoilt.push_back(fault.channel);
  }
  for (const Outage& outage : labels.at(first_frame).list) spoilt.push_back(outage.channel);
  // A mean reference or an interpolation leaves one direction empty, and a median of few nearly so. That
  // direction changes with the channels that they use, so it must not be magnified.
  constexpr double empty_share = 1e-4, median_share = 0.5;
  double weak_share = std::ranges::any_of(faults_of_calibration(), &Fault::is_label) ? empty_share : 0;
  for (const std::int32_t channel : spoilt) {
    deviations[channel] = 0;
    weak_share = std::max(weak_share, has_median_noise(input().table[channel]) ? median_share : empty_share);
  }
  return weak_share;
}

void Whiten::adopt(const std::any& model) {
  if (const auto& matrix = std::any_cast<const SparseMatrix&>(model); !matrix.empty()) mixer_.set(matrix);
}

bool Whiten::learn(const Block& frames) {
  std::size_t largest = 0;
  for (const auto& neighbours : neighbourhoods_) largest = std::max(largest, neighbours.size());
  // With so few frames, the covariance matrix is singular.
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
  // A flat or faulty channel is left out of the mixing, but passes at the scale of the others, in case it
  // returns.
  std::vector<double> deviations(frames.channels);
  for (std::uint32_t channel = 0; channel < frames.channels; ++channel) {
    if (!neighbourhoods_[channel].empty())
      deviations[channel] = std::sqrt(std::max((*covariance_)(channel, channel), 0.0));
  }
  const double weak_share = pass_over_outages(frames.first_frame, deviations);
  const double usual = usual_deviation(input().table, deviations);
  const auto sound_covariance = [&](std::uint32_t first, std::uint32_t second) {
    return deviations[first] == 0 || deviations[second] == 0 ? 0 : (*covariance_)(first, second);
  };
  SparseMatrix matrix =
      whitening_matrix(neighbourhoods_, sound_covariance, epsilon_, device().arena(), weak_share);
  for (std::uint32_t channel = 0; channel < frames.channels; ++channel) {
    if (!neighbourhoods_[channel].empty() && deviations[channel] == 0)
      matrix[channel] = {{channel}, {1 / usual}};
  }
  mixer_.set(std::move(matrix));
  if (const double gain = largest_inner_gain(mixer_.usual(), std::cref(*covariance_));
      gain > max_inner_gain) {
    context().logger.warn(fmt::format(
        "some channels are nearly sums of others, so whitening magnifies rounding {:.0f} times and may "
        "be off by more than 1e-5; raise epsilon",
        gain));
  }
  covariance_.reset();
  neighbourhoods_ = {};
  return true;
}

Array Whiten::learned() const { return dense_parameters(mixer_.usual(), mixer_.usual().size()); }

void Whiten::apply(const Block& block, Output& output) {
  if (mixer_.passes(block)) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  mixer_.run(block, result, output);
  output.put(std::move(result));
}

OptionTable<Whiten::Settings> whiten_options() {
  using Settings = Whiten::Settings;
  return join(
      {
          number("neighbours", &Settings::neighbours, {0, limits::channels},
                 "Number of nearest electrodes, including itself, with which each electrode is whitened. "
                 "With 0, radius decides"),
          number("radius", &Settings::radius_um, {0, 1e9},
                 "Each electrode is whitened with those within this distance, in micrometres. If radius and "
                 "neighbours are both 0, up to 512 electrodes are whitened all together, and more each with "
                 "its 32 nearest"),
          number("epsilon", &Settings::epsilon, {0, 1e6},
                 "Regularisation, which keeps weak components from being amplified too much. This fraction "
                 "of the covariance's mean eigenvalue is added to every eigenvalue"),
          array("matrix-file", &Settings::matrix_file,
                "A .npy or text whitening matrix to use instead of calibrating, with a row for each output "
                "channel and a column for each input channel. No signal is then held back"),
      },
      calibration_options<Settings>(
          "A .npy file in which to save the whitening matrix, for later use as matrix-file"));
}

Stage<Whiten> describe_whiten() {
  return {{.name = "dspwhiten",
           .title = "Spatial whitening",
           .summary = "Removes the correlations between the usable electrodes, and scales each to a variance "
                      "near 1 (ZCA whitening)",
           .usage = "neighbours=32",
           .ports = {.reads_faults = true},
           .examples = {{"calibration=0.03 neighbours=3"}}},
          whiten_options()};
}

const Registration<describe_whiten> whiten_registration;

}  // namespace
}  // namespace dsp
