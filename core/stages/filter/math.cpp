// dspmath: computes `factor * operation(x) + offset` for each sample, as NumPy would. Digital channels pass
// through unchanged. Only `zscore` and `demean` calibrate.
#include <algorithm>
#include <optional>
#include <string>

#include "core/design/learn/noise_profile.h"
#include "core/device/transfers.h"
#include "core/engine/history.h"
#include "core/primitives/covariance.h"
#include "core/primitives/pointwise.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/filter/running_moments.h"

namespace dsp {
namespace {

class Math final : public CalibratedOp {
 public:
  enum class Operation { scale, clamp, abs, square, sqrt, log10, teager, zscore, demean };

  struct Settings : CalibrationSettings {
    Operation operation = Operation::scale;
    double factor = 1;
    double offset = 0;
    std::string factors;
    ArraySource factors_file;
    std::string offsets;
    ArraySource offsets_file;
    std::optional<double> minimum, maximum;
    ArraySource moments_file;
    double adapt_s = 0;
  };

  Math(const OpContext& context, const Settings& settings);

  /// Applies new factors, offsets, minimum and maximum.
  void update(const Settings& settings);
  [[nodiscard]] std::size_t latency_frames() const override { return history_ ? 1 : 0; }
  [[nodiscard]] std::size_t settling_frames() const override {
    return history_ ? 1 : input().rate.frames(-std::log(3e-4) * settings_.adapt_s);
  }
  [[nodiscard]] std::any model() const override { return moments_; }

 private:
  bool learn(const Block& frames) override;
  void adopt(const std::any& model) override;
  [[nodiscard]] Array learned() const override { return moments_; }
  void apply(const Block& block, Output& output) override;
  void end_segment(Output& output) override;
  void forget_segment() override;
  void stream_done() override { pointwise_.report(); }

  void upload_lines();
  void put_energy(const History::Ready& ready, Output& output);

  Settings settings_;
  std::vector<double> factors_, offsets_;
  /// A row of means and a row of standard deviations. Empty until they are learned or loaded.
  Array moments_;
  Pointwise pointwise_;
  std::optional<History> history_;
  std::optional<Covariance> covariance_;
  /// With `adapt`, from the first output on.
  std::optional<RunningMoments> running_;
};

std::uint32_t function_of(Math::Operation operation) {
  using namespace kernels;
  constexpr std::array functions{pointwise_same,   pointwise_clamp, pointwise_abs,
                                 pointwise_square, pointwise_sqrt,  pointwise_log10,
                                 pointwise_teager, pointwise_same,  pointwise_same};
  return functions.at(static_cast<std::size_t>(operation));
}

bool calibrates(Math::Operation operation) {
  return operation == Math::Operation::zscore || operation == Math::Operation::demean;
}

void describe_result(Math::Operation operation, Channel& channel) {
  using enum Math::Operation;
  if (channel.kind == ChannelKind::digital || operation == scale || operation == clamp || operation == abs ||
      operation == demean)
    return;
  const bool is_squared = (operation == square || operation == teager) && !channel.unit.empty();
  channel.unit = is_squared ? squared_unit(channel.unit) : "";
  channel.resolution = operation == zscore ? normalised_resolution : 0;
}

Array load_moments(const ArraySource& source, std::size_t channels) {
  Array file = load_parameters("moments-file", source);
  if (file.shape != std::vector<std::size_t>{2, channels}) {
    fail(ErrorCode::settings,
         "moments-file={} is {}, but {} channels need 2 x {}: means, then standard deviations", source,
         describe_shape(file.shape), channels, channels);
  }
  if (const double lowest = std::ranges::min(std::span(file.values).last(channels)); lowest < 0)
    fail(ErrorCode::settings, "moments-file={} holds the standard deviation {}, which is below 0", source,
         lowest);
  return file;
}

Math::Math(const OpContext& context, const Settings& settings)
    : CalibratedOp(context, settings, !calibrates(settings.operation) || !settings.moments_file.empty()),
      pointwise_(context, function_of(settings.operation), input().channels()) {
  if (!calibrates(settings.operation) && !(settings.save_file.empty() && settings.moments_file.empty()))
    fail(ErrorCode::settings, "save-file and moments-file belong to operation=zscore and demean");
  for (Channel& channel : declared_output().table) describe_result(settings.operation, channel);
  if (settings.operation == Operation::teager) history_.emplace(stream(), input().channels(), Halo{1, 1});
  if (!settings.moments_file.empty()) {
    moments_ = load_moments(settings.moments_file, input().channels());
  } else if (learns()) {
    covariance_.emplace(stream(), each_alone(input().channels()));
  }
  update(settings);
  for (std::size_t index = 0; Channel & channel : declared_output().table) {
    if (channel.kind != ChannelKind::digital)
      channel.resolution *= std::abs(settings.factor * (factors_.empty() ? 1 : factors_[index]));
    ++index;
  }
}

void Math::update(const Settings& settings) {
  constexpr double largest = std::numeric_limits<float>::max();
  const double minimum = settings.minimum.value_or(-largest), maximum = settings.maximum.value_or(largest);
  if ((settings.operation == Operation::clamp) != (settings.minimum || settings.maximum))
    fail(ErrorCode::settings,
         "operation=clamp needs minimum, maximum or both, and no other operation takes them");
  if (minimum > maximum) fail(ErrorCode::settings, "minimum={} is above maximum={}", minimum, maximum);

  // A GStreamer controller may change a property at every block, so the files are not read again.
  auto factors = factors_, offsets = offsets_;
  if (factors.empty() || settings.factors != settings_.factors)
    factors = channel_values("factors", settings.factors, settings.factors_file, input().table);
  if (offsets.empty() || settings.offsets != settings_.offsets)
    offsets = channel_values("offsets", settings.offsets, settings.offsets_file, input().table);
  factors_ = std::move(factors);
  offsets_ = std::move(offsets);
  settings_ = settings;
  pointwise_.set_limits(static_cast<float>(minimum), static_cast<float>(maximum));
  upload_lines();
}

void Math::upload_lines() {
  std::vector<Pointwise::Line> lines(input().channels());
  for (std::size_t channel = 0; Pointwise::Line & line : lines) {
    line.factor = settings_.factor * (factors_.empty() ? 1 : factors_[channel]);
    line.offset = settings_.offset + (offsets_.empty() ? 0 : offsets_[channel]);
    line.passes = input().table[channel].kind == ChannelKind::digital;
    if (!moments_.values.empty() && settings_.adapt_s == 0) {
      const double deviation = moments_.values[lines.size() + channel];
      line.centre = moments_.values[channel];
      if (settings_.operation == Operation::zscore) line.factor = deviation > 0 ? line.factor / deviation : 0;
    }
    ++channel;
  }
  pointwise_.set(lines);
}

void Math::adopt(const std::any& model) {
  moments_ = std::any_cast<const Array&>(model);
  upload_lines();
}

bool Math::learn(const Block& frames) {
  if (frames.frames() < 2) {
    context().logger.warn("one frame has no standard deviation, so the signal is not normalised");
    return false;
  }
  const std::size_t channels = frames.channels;
  covariance_->measure(frames);
  moments_ = {{2, channels}};
  std::vector<double> deviations;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    moments_.values.push_back(covariance_->mean(channel));
    deviations.push_back(std::sqrt(std::max((*covariance_)(channel, channel), 0.0)));
  }
  const double usual = usual_deviation(input().table, deviations);
  std::size_t flat = 0;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const Channel& described = input().table[channel];
    const bool is_guessed = deviations[channel] == 0 && described.kind != ChannelKind::digital;
    moments_.values.push_back(!is_guessed ? deviations[channel] : described.is_electrode() ? usual : 1);
    flat += is_guessed ? 1 : 0;
  }
  if (flat > 0 && settings_.operation == Operation::zscore) {
    context().logger.warn(fmt::format(
        "{} channels were flat during calibration, so their standard deviation is a guess", flat));
  }
  upload_lines();
  return true;
}

void Math::apply(const Block& block, Output& output) {
  if (history_) return put_energy(history_->push(block), output);
  Block result = new_block(block.first_frame, block.frames());
  const bool adapts = settings_.adapt_s > 0 && !moments_.values.empty();
  if (adapts) {
    if (!running_) running_.emplace(input(), moments_, settings_.adapt_s, settings_.screen);
    std::vector<float> frames = download(stream(), block.samples);
    running_->normalise(frames, block.first_frame, *context().losses,
                        settings_.operation == Operation::zscore);
    write(stream(), frames, result.samples);
  }
  pointwise_.run(adapts ? result : block, result);
  output.put(std::move(result));
}

void Math::end_segment(Output& output) {
  if (history_) put_energy(history_->drain(), output);
}

void Math::forget_segment() {
  if (history_) history_->reset();
}

void Math::put_energy(const History::Ready& ready, Output& output) {
  if (ready.frames == 0) return;
  Block result = new_block(ready.first_frame, ready.frames);
  for (const Block& window : ready.windows) {
    const Block inner = history_->inner(window);
    pointwise_.run(inner, result.part(inner.first_frame - ready.first_frame, inner.frames()), window,
                   window.after(2));
  }
  output.put(std::move(result));
}

OptionTable<Math::Settings> math_options() {
  using Settings = Math::Settings;
  using enum Math::Operation;
  const Choices operations{
      "Operation",
      {{scale, "scale", "x itself, so that only the factor and the offset apply"},
       {clamp, "clamp", "x limited to the range from minimum to maximum"},
       {abs, "abs", "Absolute value of x"},
       {square, "square", "Square of the sample, x^2"},
       {sqrt, "sqrt", "Square root of x"},
       {log10, "log10", "Base-10 logarithm of x, but at least -37"},
       {teager, "teager",
        "Teager energy, x[n]^2 - x[n-1] * x[n+1]. The first and last frames are repeated as padding"},
       {zscore, "zscore", "(x - mean) / standard deviation, with both taken from the calibration"},
       {demean, "demean", "x - mean, with the mean taken from the calibration"}}};
  return join(
      {
          choice("operation", &Settings::operation, operations,
                 "Function to apply to each sample x. A result that is not finite becomes 0, and a warning "
                 "counts such samples"),
          number("factor", &Settings::factor, {-1e30, 1e30},
                 "Factor by which the function's result is multiplied, on all channels")
              .changeable(When::playing),
          number("offset", &Settings::offset, {-1e30, 1e30},
                 "Value that is added after the factor, on all channels, in the output's unit")
              .changeable(When::playing),
          text("factors", &Settings::factors,
               "One factor for each channel, such as 1,0.5,2. Each is multiplied by factor")
              .changeable(When::playing),
          text("offsets", &Settings::offsets,
               "One offset for each channel, such as 0,10,-5. Each is added to offset")
              .changeable(When::playing),
          array("factors-file", &Settings::factors_file,
                "A .npy or text file with one factor for each channel, to use instead of factors"),
          array("offsets-file", &Settings::offsets_file,
                "A .npy or text file with one offset for each channel, to use instead of offsets"),
          number("minimum", &Settings::minimum, {-1e30, 1e30},
                 "Lower limit for operation=clamp, in the signal's unit. If it is not set, there "
                 "is no lower limit")
              .changeable(When::playing),
          number("maximum", &Settings::maximum, {-1e30, 1e30},
                 "Upper limit for operation=clamp, in the signal's unit. If it is not set, there "
                 "is no upper limit")
              .changeable(When::playing),
          number("adapt", &Settings::adapt_s, {0, 1e9},
                 "Time constant with which zscore and demean follow changes of the mean and the standard "
                 "deviation, in seconds. They start from the calibration. With 0, they stay as calibrated")
              .only_with("operation=zscore or demean",
                         [](const auto& set) { return calibrates(set.operation); }),
          array("moments-file", &Settings::moments_file,
                "A .npy or text file for zscore or demean to use instead of calibrating: a row with each "
                "channel's mean, and a row with its standard deviation"),
      },
      calibration_options<Settings>("A .npy file in which zscore or demean saves the means and standard "
                                    "deviations, for later use as moments-file"));
}

Stage<Math> describe_math() {
  return {{.name = "dspmath",
           .title = "Arithmetic",
           .summary = "Applies a function, such as the absolute value or a z-score, to each sample x. The "
                      "output is factor * operation(x) + offset",
           .usage = "operation=abs",
           .examples = {{"operation=teager offset=1000", "teager"},
                        {"operation=zscore calibration=0.03", "zscore"},
                        {"operation=clamp minimum=-100 maximum=40", "clamp"}}},
          math_options()};
}

const Registration<describe_math> math_registration;

}  // namespace
}  // namespace dsp
