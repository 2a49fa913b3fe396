// dspresample: changes the rate by the factor up / down with a polyphase FIR filter. It matches
// scipy.signal.resample_poly. Output frame k has the time of input frame `k * down / up`.
#include <algorithm>
#include <optional>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/fir_design.h"
#include "core/design/filter/group_delay.h"
#include "core/design/filter/resampling.h"
#include "core/io/file/parameter_file.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/trigger_keeper.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Resample final : public SlidingOp {
 public:
  struct Settings {
    /// If these three are all 0, the rate comes from the output constraints.
    double rate_hz = 0;
    int up = 0;
    int down = 0;
    ArraySource taps_file;
    bool anti_alias = true;
    bool zero_phase = true;
    PadMode edge = PadMode::nearest;
  };

  Resample(const OpContext& context, const Settings& settings);

  [[nodiscard]] Response response() const override { return response_; }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void slide(const Block& window, const Block& result) override;
  void finish(const Block& result) override;

  /// The filter's delay, in samples at `up` times the input rate.
  std::size_t centre_ = 0;
  Response response_;
  std::optional<DirectFir> sums_;
  /// Only if there are digital channels, and the rate is lowered.
  std::optional<TriggerKeeper> triggers_;
};

Ratio ratio_for(const OpContext& context, const Resample::Settings& settings) {
  const Rate input = context.input.rate;
  if (settings.up > 0 || settings.down > 0) {
    if (settings.rate_hz > 0)
      fail(ErrorCode::settings, "rate={} is set beside up or down; choose one way", settings.rate_hz);
    return Ratio{std::max(settings.up, 1), std::max(settings.down, 1)}.reduced();
  }
  const bool follows_next = settings.rate_hz == 0;
  if (follows_next && !context.constraints.rate) return {};
  const Rate wanted = follows_next ? *context.constraints.rate : Rate::from_hz(settings.rate_hz);
  if (const auto exact = exact_ratio(input, wanted)) return *exact;

  // A rate that the next element asks for must be met exactly, or at least round to the same integer.
  double leeway_hz = 1e-4 * wanted.hz();
  if (follows_next)
    leeway_hz = context.constraints.is_rate_exact ? 1e-13 * wanted.hz() : std::min(leeway_hz, 0.499);
  const auto near =
      simplest_ratio((wanted.hz() - leeway_hz) / input.hz(), (wanted.hz() + leeway_hz) / input.hz());
  if (!near) {
    fail(ErrorCode::settings,
         "no fraction with parts up to {} leads from {} Hz to rate={}; resample in two steps", max_ratio_part,
         input.hz(), wanted.hz());
  }
  return *near;
}

std::vector<double> resampling_taps(Ratio ratio, const Resample::Settings& settings) {
  if (!settings.anti_alias) {
    if (!settings.taps_file.empty())
      fail(ErrorCode::settings, "taps-file is set, but anti-alias=false uses no filter; choose one");
    std::vector<double> holding(ratio.up, 1 / static_cast<double>(ratio.up));
    return holding;
  }
  if (settings.taps_file.empty()) {
    std::vector<double> taps = anti_alias_taps(ratio);
    if (!settings.zero_phase) taps = minimum_phase(taps);
    return settings.edge == PadMode::zeros ? taps : with_equal_phases(taps, ratio.up);
  }
  Array file = load_list("taps-file", settings.taps_file);
  if (!file.is_vector() || file.values.empty() || file.values.size() > limits::fir_taps) {
    fail(ErrorCode::settings, "taps-file={} is {}, but a filter is one row or column of 1 to {} taps",
         settings.taps_file, describe_shape(file.shape), limits::fir_taps);
  }
  return std::move(file.values);
}

Resample::Resample(const OpContext& context, const Settings& settings)
    : SlidingOp(context, ratio_for(context, settings)) {
  const std::vector<double> taps = resampling_taps(ratio(), settings);
  const auto up = static_cast<std::size_t>(ratio().up);
  if (ratio().up == ratio().down && settings.taps_file.empty()) return;

  centre_ = settings.anti_alias && settings.zero_phase ? (taps.size() - 1) / 2 : 0;
  response_ = {static_cast<double>(taps.size()) / static_cast<double>(up),
               (mean_group_delay(taps) - static_cast<double>(centre_)) / static_cast<double>(up)};
  const std::size_t after = divide_up(centre_, up),
                    before = sums_.emplace(stream(), taps.size(), ratio()).span() - 1 - centre_ / up;
  slide_with({std::max(before, after), after, settings.edge}, fmt::format("up={} down={}", up, ratio().down));
  sums_->set(
      1, [&](std::size_t index, std::size_t /*channel*/) { return taps[index] * static_cast<double>(up); });
  if (ratio().up < ratio().down &&
      std::ranges::count(input().table, ChannelKind::digital, &Channel::kind) > 0)
    triggers_.emplace(context, ratio());
}

void Resample::process(const Block& block, Output& output) {
  if (triggers_) triggers_->take(block);
  SlidingOp::process(block, output);
}

void Resample::drain(Ending ending, Output& output) {
  SlidingOp::drain(ending, output);
  if (triggers_) triggers_->end_segment();
}

void Resample::reset() {
  SlidingOp::reset();
  if (triggers_) triggers_->reset();
}

void Resample::finish(const Block& result) {
  if (triggers_) triggers_->mend(result);
}

void Resample::slide(const Block& window, const Block& result) {
  const std::int64_t newest = window.first_frame + static_cast<std::int64_t>(sums_->span()) - 1;
  sums_->run(window, result, result.first_frame * ratio().down + centre_ - newest * ratio().up);
}

OptionTable<Resample::Settings> resample_options() {
  using Settings = Resample::Settings;
  return {
      number("rate", &Settings::rate_hz, {0, INT32_MAX},
             "Output sampling rate, in Hz. It is met exactly if its ratio to the input rate is a fraction up "
             "/ down with up at most 1000 and a filter of at most 65536 taps. Otherwise the simplest "
             "fraction within 0.01% is used. With 0, up and down or the next element decide"),
      number("up", &Settings::up, {0, max_ratio_part},
             "Upsampling factor, to use instead of rate. The output rate is the input rate times up / down. "
             "0 counts as 1"),
      number("down", &Settings::down, {0, max_ratio_part},
             "Downsampling factor, to use instead of rate. The output rate is the input rate times up / "
             "down. 0 counts as 1"),
      flag("anti-alias", &Settings::anti_alias,
           "Whether to apply the anti-aliasing low-pass. Without it, each output sample is the latest input "
           "sample at or before its time"),
      flag("zero-phase", &Settings::zero_phase,
           "Whether to centre the filter on each frame, so that times stay true. That looks 10 frames of the "
           "lower rate ahead. With false the filter is causal, for closed loops: the built-in one then has "
           "minimum phase, and delays the signal by 2 to 3 such frames")
          .only_with("anti-alias=true", [](const auto& set) { return set.anti_alias; }),
      array("taps-file", &Settings::taps_file,
            "A .npy or text file with the coefficients of your own anti-aliasing low-pass, to replace the "
            "Kaiser-windowed sinc. Design it with a gain of 1, for the rate after upsampling"),
      edge_option<Settings>("How the signal is padded before its start, after its end and at gaps. With "
                            "zeros, the result is exactly that of SciPy's resample_poly. Otherwise the "
                            "built-in filter is also adjusted so that a constant passes unchanged"),
  };
}

Stage<Resample> describe_resample() {
  return {{.name = "dspresample",
           .title = "Resampler",
           .category = StageSummary::Category::converter,
           .summary = "Changes the sampling rate, like SciPy's resample_poly. If you set none of rate, up "
                      "and down, it converts to the rate that the next element asks for",
           .usage = "rate=2500",
           .ports = {.changes_rate = true},
           .examples = {{.options = "up=2 down=3", .up = 2, .down = 3},
                        {.options = "down=3 zero-phase=false", .label = "causal", .down = 3}}},
          resample_options()};
}

const Registration<describe_resample> resample_registration;

}  // namespace
}  // namespace dsp
