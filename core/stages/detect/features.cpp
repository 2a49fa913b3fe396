// dspfeatures: projects each spike's waveform, site by site, onto principal components.
//
// The components match scikit-learn's `PCA`, fitted to each spike's waveform on the channel where it was
// detected. It learns as `CalibratedOp` does: from a replay, or from the first events, which it holds or
// drops.
#include <algorithm>
#include <numeric>

#include "core/design/learn/components.h"
#include "core/io/file/parameter_file.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/event_op.h"
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Features final : public WaveformOp {
 public:
  struct Settings : CalibrationSettings {
    int components = 3;
    ArraySource matrix_file;
  };

  Features(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::string more_fields() const override;
  [[nodiscard]] std::any model() const override { return matrix_; }
  void take(const Events& events, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  /// Adds the waveforms of the events before the frame `end` to the sums for the covariance.
  void gather(const Events& events, std::int64_t end);
  /// Returns false, with nothing gathered, if the replay has too few events.
  bool gather_from(const Replay& replay);
  void finish_learning(Output& output);
  void project(const Events& events, Output& output);

  Settings settings_;
  std::size_t components_;
  /// Empty until learned.
  Array matrix_;
  std::vector<Events> held_;
  std::size_t held_bytes_ = 0;
  std::int64_t frames_seen_ = 0;
  bool has_begun_ = false, has_tried_replay_ = false;
  /// Of the waveforms so far: their count, their sum, and the sum of their outer products.
  double count_ = 0;
  std::vector<double> sums_, products_;
};

constexpr std::size_t longest_feature_waveform = 2048;

Features::Features(const OpContext& context, const Settings& settings)
    : WaveformOp(context), settings_(settings), components_(settings.components) {
  if (components_ > frames() || frames() > longest_feature_waveform)
    fail(ErrorCode::settings, "components={} needs waveforms of that many frames to {}, and these have {}",
         components_, longest_feature_waveform, frames());
  reset();
  if (context.model) {
    matrix_ = std::any_cast<const Array&>(*context.model);
    return;
  }
  if (!settings.save_file.empty()) settings.destination(context).check();
  if (settings.matrix_file.empty()) return;
  matrix_ = load_parameters("matrix-file", settings.matrix_file);
  if (matrix_.shape.size() != 2 || matrix_.shape[0] < components_ || matrix_.shape[1] != frames() + 1) {
    fail(ErrorCode::settings,
         "matrix-file={} is {}, but components={} of {} frames need {} x {}: a weight for each, then a "
         "constant",
         settings.matrix_file, describe_shape(matrix_.shape), components_, frames(), components_,
         frames() + 1);
  }
  if (!settings.save_file.empty()) save_parameters(settings.destination(context), matrix_);
}

std::string Features::more_fields() const {
  return fields_with(fmt::format("features:<f4[{}x{}]", components_, sites()));
}

void Features::reset() {
  held_.clear();
  held_bytes_ = 0;
  frames_seen_ = 0;
  has_begun_ = false;
  count_ = 0;
  sums_.assign(frames(), 0);
  products_.assign(frames() * frames(), 0);
}

bool Features::gather_from(const Replay& replay) {
  struct Gatherer final : Consumer {
    explicit Gatherer(Features& owner) : features(owner) {}
    void configure(const StreamFormat& /*format*/) override {}
    void push(StoredBlock /*block*/) override {}
    void push(const Events& events) override { features.gather(events, events.end_frame); }
    Features& features;
  } gatherer(*this);
  // Spikes may be rare, so this takes more of a long recording than other stages do.
  constexpr std::size_t pieces = 20;
  const double total_s = std::clamp(0.02 * replay.recorded_s(), Settings::usual_calibration_s, 20.0);
  static_cast<void>(replay.play({pieces, total_s / pieces}, *context().origin, stream(), gatherer));
  if (count_ > static_cast<double>(components_)) return true;
  reset();
  return false;
}

void Features::take(const Events& events, Output& output) {
  if (matrix_.values.empty() && !std::exchange(has_tried_replay_, true)) {
    if (const Replay* replay = settings_.replay(context()); replay && gather_from(*replay))
      finish_learning(output);
  }
  if (!matrix_.values.empty()) return project(events, output);
  // The calibration starts at the first event, so that a flat start does not count towards it.
  if (settings_.screen && !has_begun_ && !events.records.empty()) {
    frames_seen_ = events.first_frame - events.records.front().frame;
    has_begun_ = true;
  }
  const std::int64_t missing = input().rate.frames(settings_.opening_s()) - frames_seen_;
  gather(events, events.first_frame + missing);
  frames_seen_ += events.end_frame - events.first_frame;
  if (!context().is_live) {
    held_.push_back(events);
    held_bytes_ += events.more.size();
  }
  if (held_bytes_ > limits::held_bytes)
    fail(ErrorCode::settings, "calibration={} would hold back more than {} GiB of waveforms; shorten it",
         settings_.opening_s(), limits::held_bytes >> 30);
  if (events.end_frame - events.first_frame >= missing && (has_begun_ || !settings_.screen))
    finish_learning(output);
}

void Features::drain(Ending ending, Output& output) {
  if (matrix_.values.empty() && ending == Ending::end_of_stream && frames_seen_ > 0) finish_learning(output);
}

void Features::gather(const Events& events, std::int64_t end) {
  for (std::size_t index = 0; index < events.records.size() && events.records[index].frame < end; ++index) {
    load(events, index);
    const std::size_t own = std::ranges::find(sites_, events.records[index].channel) - sites_.begin();
    if (own == sites()) continue;
    ++count_;
    for (std::size_t i = 0; i < frames(); ++i) {
      const double value = waveform_[i * sites() + own];
      sums_[i] += value;
      for (std::size_t j = 0; j < frames(); ++j)
        products_[i * frames() + j] += value * waveform_[j * sites() + own];
    }
  }
}

void Features::finish_learning(Output& output) {
  Array matrix{{components_, frames() + 1}};
  if (count_ > static_cast<double>(components_)) {
    const auto covariance = [&](std::uint32_t i, std::uint32_t j) {
      return (products_[i * frames() + j] - sums_[i] * sums_[j] / count_) / count_;
    };
    for (const std::vector<double>& axis : principal_axes(frames(), covariance, components_).axes) {
      matrix.values.insert(matrix.values.end(), axis.begin(), axis.end());
      matrix.values.push_back(-std::inner_product(axis.begin(), axis.end(), sums_.begin(), 0.0) / count_);
    }
    if (!settings_.save_file.empty()) save_parameters(settings_.destination(context()), matrix);
  } else {
    context().logger.warn(fmt::format(
        "{} events are too few to find {} components, so the features are 0; lengthen calibration", count_,
        components_));
    matrix.values.resize(components_ * (frames() + 1));
  }
  matrix_ = std::move(matrix);
  if (context().is_live)
    context().logger.inform(fmt::format(
        "calibrated on the first {} events, which were dropped because the stream is live", count_));
  for (const Events& events : std::exchange(held_, {})) project(events, output);
}

void Features::project(const Events& events, Output& output) {
  std::vector<float> features;
  std::vector<double> sums;
  for (std::size_t index = 0; index < events.records.size(); ++index) {
    load(events, index);
    for (std::size_t component = 0; component < components_; ++component) {
      const double* const row = &matrix_.values[component * (frames() + 1)];
      sums.assign(sites(), row[frames()]);
      for (std::size_t frame = 0; frame < frames(); ++frame) {
        for (std::size_t site = 0; site < sites(); ++site)
          sums[site] += row[frame] * waveform_[frame * sites() + site];
      }
      for (std::size_t site = 0; site < sites(); ++site)
        features.push_back(sites_[site] < 0 ? 0 : static_cast<float>(sums[site]));
    }
  }
  output.put(extended(events, features));
}

OptionTable<Features::Settings> features_options() {
  using Settings = Features::Settings;
  return join(
      {
          number("components", &Settings::components, {1, 2048},
                 "Number of principal components to compute for each channel of a waveform"),
          array("matrix-file", &Settings::matrix_file,
                "A .npy or text matrix to use instead of calibrating. It has a row for each component: one "
                "weight for each frame of the waveform, and then a constant to add"),
      },
      calibration_options<Settings>("A .npy file in which to save the matrix, for later use as matrix-file",
                                    "Whether the calibration starts at the first spike, so that a flat start "
                                    "of the recording does not count towards it"));
}

Stage<Features> describe_features() {
  return {{.name = "dspfeatures",
           .title = "Spike features",
           .category = StageSummary::Category::analyzer,
           .summary = "Adds to each spike the principal components of its waveform on each channel. It needs "
                      "the waveforms that dspdetect attaches with before and after",
           .usage = "components=3",
           .ports = {.input = Port::events, .output = Port::events},
           .examples = {{.options = "calibration=0.05 components=1", .has_unique_result = false}}},
          features_options()};
}

const Registration<describe_features> features_registration;

}  // namespace
}  // namespace dsp
