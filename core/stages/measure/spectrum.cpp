// dspspectrum: the one-sided spectrum, or the band powers, of each window. It matches scipy.signal.welch, or
// scipy.signal.stft with `Measure::magnitude`.
//
// In this file a segment is the input of one FFT, as in SciPy. If its length is not a power of two,
// Bluestein's algorithm is used instead of zero padding, so that the bins are SciPy's.
#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/spectrum_layout.h"
#include "core/design/filter/tapers.h"
#include "core/device/transfers.h"
#include "core/primitives/batched_fft.h"
#include "core/primitives/reduce.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/windowed_op.h"
#include "kernels/fft/fft_power.k"

namespace dsp {
namespace {

class Spectrum final : public WindowedOp {
 public:
  enum class Measure {
    density,    ///< welch with scaling="density"
    power,      ///< welch with scaling="spectrum"
    magnitude,  ///< abs(stft)
  };

  struct Settings : WindowSettings {
    double segment_s = 0;
    double overlap = 0.5;
    Taper taper = Taper::hann;
    double beta = 5;
    bool detrend = true;
    Measure measure = Measure::density;
    std::string bands;
    double min_frequency_hz = 0;
    double max_frequency_hz = 0;
  };

  Spectrum(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override {
    return outputs_of_[fault.channel];
  }

 private:
  void measure(const Block& frames, const Block& result) override;
  void prepare_transform(const std::vector<double>& taper);
  void prepare_sums(const std::vector<BinRange>& ranges, const std::vector<double>& taper);
  void name_outputs(const std::vector<BinRange>& ranges);
  /// Fills one frame of `result` with the spectrum of each segment.
  void measure_segments(const Block& frames, const Block& result);

  Settings settings_;
  Bins bins_;
  kernels::Segments segments_{};
  BatchedFft transform_;
  Reducer reducer_;
  KernelHandle<kernels::FftPowerArgs> power_;
  Buffer<float> taper_, scales_;
  Buffer<std::uint32_t> limits_, rows_;
  Pool unaveraged_;
  /// For each channel of the input.
  std::vector<std::vector<std::int32_t>> outputs_of_;
};

constexpr std::size_t longest_segment = 65536;

std::size_t segment_frames(const Spectrum::Settings& settings, Rate rate, std::size_t window) {
  const bool is_whole = settings.segment_s == 0;
  const std::size_t frames = is_whole ? window : rate.frames(settings.segment_s);
  if (frames > window)
    fail(ErrorCode::settings, "segment={} is longer than window={}", settings.segment_s, settings.window_s);
  if (frames < 2 || frames > longest_segment) {
    fail(ErrorCode::settings, "{}={} is {} frames, but a transform takes 2 to {}; set segment within that",
         is_whole ? "window" : "segment", is_whole ? settings.window_s : settings.segment_s, frames,
         longest_segment);
  }
  return frames;
}

bool is_direct(const Bins& bins) {
  return std::has_single_bit(bins.length) && bins.length >= kernels::strip_run;
}

/// exp(i pi n^2 / length)
std::complex<double> chirp(std::size_t index, std::size_t length) {
  return std::polar(1.0, std::numbers::pi * static_cast<double>(index * index % (2 * length)) /
                             static_cast<double>(length));
}

Spectrum::Spectrum(const OpContext& context, const Settings& settings)
    : WindowedOp(context, settings),
      settings_(settings),
      bins_{segment_frames(settings, input().rate, grid().window), input().rate.hz()},
      transform_(stream(), is_direct(bins_) ? bins_.length : bins_.length + bins_.count() - 1),
      reducer_(stream()),
      power_(device(), kernels::fft_power),
      unaveraged_(device()) {
  const std::size_t step =
      bins_.length - static_cast<std::size_t>(settings.overlap * static_cast<double>(bins_.length) + 1e-9);
  if (step == 0)
    fail(ErrorCode::settings, "overlap={} leaves no step between segments; keep it below 1",
         settings.overlap);
  segments_ = {word((grid().window - bins_.length) / step + 1), word(grid().hop), word(step)};
  if (!settings.bands.empty() && (settings.measure != Measure::density || settings.min_frequency_hz != 0 ||
                                  settings.max_frequency_hz != 0))
    fail(ErrorCode::settings,
         "bands gives the power in each band, and takes no measure, min-frequency or max-frequency");

  const std::vector<BinRange> ranges =
      settings.bands.empty()
          ? bins_.singly(settings.min_frequency_hz,
                         settings.max_frequency_hz > 0 ? settings.max_frequency_hz : bins_.rate_hz / 2)
          : bins_.in_bands(settings.bands);
  name_outputs(ranges);
  check_held_frames(fmt::format("window={} with overlap={}", settings.window_s, settings.overlap),
                    segments_.per_window, output().channels());
  const std::vector<double> taper = TaperShape{settings.taper, settings.beta}.periodic(bins_.length);
  prepare_transform(taper);
  prepare_sums(ranges, taper);
}

void Spectrum::name_outputs(const std::vector<BinRange>& ranges) {
  if (output().channels() * ranges.size() > limits::derived_channels) {
    fail(ErrorCode::settings,
         "{} channels with {} bins each pass the limit of {} outputs; set segment, max-frequency or bands",
         output().channels(), ranges.size(), limits::derived_channels);
  }
  ChannelTable table;
  for (Channel channel : output().table) {
    if (settings_.measure != Measure::magnitude && !channel.unit.empty())
      channel.unit = squared_unit(channel.unit);
    if (settings_.measure == Measure::density && settings_.bands.empty())
      channel.unit += channel.unit.empty() ? "1/Hz" : "/Hz";
    channel.resolution = 0;
    for (const BinRange& range : ranges) table.emplace_back(channel).name += ":" + range.name;
  }
  declared_output().table = std::move(table);
  for (std::int32_t next = 0; const Channel& channel : input().table) {
    std::vector<std::int32_t>& outputs = outputs_of_.emplace_back();
    while (channel.kind != ChannelKind::digital && outputs.size() < ranges.size()) outputs.push_back(next++);
  }
}

void Spectrum::prepare_transform(const std::vector<double>& taper) {
  std::vector<float> weights;
  for (std::size_t frame = 0; frame < taper.size(); ++frame) {
    const std::complex<double> weight =
        is_direct(bins_) ? taper[frame] : taper[frame] * std::conj(chirp(frame, bins_.length));
    weights.insert(weights.end(), {static_cast<float>(weight.real()), static_cast<float>(weight.imag())});
  }
  taper_ = upload(stream(), weights);
  if (is_direct(bins_)) return;
  // Bluestein's final multiplication by a chirp changes only the phases, so it is left out.
  transform_.convolve_with(1, [&](std::size_t /*channel*/) {
    Complexes filter(transform_.size());
    for (std::size_t lag = 0; lag < bins_.count(); ++lag) filter[lag] = chirp(lag, bins_.length);
    for (std::size_t lag = 1; lag < bins_.length; ++lag)
      filter[filter.size() - lag] = chirp(lag, bins_.length);
    return filter;
  });
}

void Spectrum::prepare_sums(const std::vector<BinRange>& ranges, const std::vector<double>& taper) {
  const double energy = std::inner_product(taper.begin(), taper.end(), taper.begin(), 0.0);
  const double scale = settings_.measure != Measure::density
                           ? 1 / std::pow(std::reduce(taper.begin(), taper.end()), 2)
                           : (settings_.bands.empty() ? 1 : bins_.width_hz()) / (energy * bins_.rate_hz);
  std::vector<std::uint32_t> limits, rows;
  std::vector<float> scales;
  for (const BinRange& range : ranges) limits.insert(limits.end(), {range.first, range.end});
  for (std::size_t bin = 0; bin < bins_.count(); ++bin) {
    const bool has_mirror = bin != 0 && 2 * bin != bins_.length && settings_.measure != Measure::magnitude;
    scales.push_back(static_cast<float>(has_mirror ? 2 * scale : scale));
    rows.push_back(transform_.row_of(bin));
  }
  limits_ = upload(stream(), limits);
  rows_ = upload(stream(), rows);
  scales_ = upload(stream(), scales);
}

void Spectrum::measure(const Block& frames, const Block& result) {
  const std::size_t per_window = segments_.per_window, room = device().limits().block_bytes / sizeof(float);
  const std::size_t batch =
      divide_up(4 * room, per_window * std::max(result.channels, frames.channels * bins_.length));
  for (std::size_t first = 0; first < result.frames(); first += batch) {
    const Block windows = frames.after(first * grid().hop),
                part = result.part(first, std::min(batch, result.frames() - first));
    if (per_window == 1) {
      measure_segments(windows, part);
      continue;
    }
    const Block each{unaveraged_.take<float>(per_window * part.samples.size()), part.channels};
    measure_segments(windows, each);
    reducer_.measure(each, per_window, per_window, kernels::reduce_mean, part);
  }
}

void Spectrum::measure_segments(const Block& frames, const Block& result) {
  Buffer<float> means;
  if (settings_.detrend)
    means = reducer_.pairs(frames, segments_, result.frames(), bins_.length, kernels::reduce_mean).second;
  const kernels::FftEdgeArgs load{
      .segments = segments_,
      .end_row = word(bins_.length),
      .task = settings_.detrend ? kernels::fft_load_detrended : kernels::fft_load_tapered};
  const std::size_t bands = limits_.size() / 2;
  transform_.run(frames, result.frames(), load, taper_, means,
                 [&](const Buffer<float>& work, kernels::Strips strips) {
                   Launch launch(stream());
                   launch.run(power_,
                              {.work = launch.in(work),
                               .y = launch.out(result.samples),
                               .limits = launch.in(limits_),
                               .rows = launch.in(rows_),
                               .scales = launch.in(scales_),
                               .strips = strips,
                               .bands = word(bands),
                               .takes_root = settings_.measure == Measure::magnitude},
                              Grid::per_sample(strips.count * round_up(bands, kernels::strip_run),
                                               kernels::strip_width, kernels::strip_run)
                                  .costing(16));
                 });
}

OptionTable<Spectrum::Settings> spectrum_options() {
  using Settings = Spectrum::Settings;
  const Choices measures{
      "SpectrumMeasure",
      {{Spectrum::Measure::density, "density",
        "Power spectral density, in the signal's unit squared per Hz, as in SciPy's welch"},
       {Spectrum::Measure::power, "power",
        "Power of a sine at the bin's frequency, as in SciPy's welch with scaling=spectrum"},
       {Spectrum::Measure::magnitude, "magnitude", "Magnitude, the absolute value of SciPy's stft"}}};
  return join(
      window_options<Settings>(),
      join(
          {
              number("segment", &Settings::segment_s, {0, 1e9},
                     "Length of each FFT, in seconds, like SciPy's nperseg. The spectra of a window's "
                     "segments are averaged (Welch's method), and the bins are 1 / segment Hz apart. With 0, "
                     "the whole window is one segment"),
              number("overlap", &Settings::overlap, {0, 1},
                     "Overlap of consecutive segments, as a fraction of their length. It must be below 1")
                  .only_with("segment", [](const auto& set) { return set.segment_s > 0; }),
              flag("detrend", &Settings::detrend, "Whether to subtract each segment's mean before the FFT"),
              choice("measure", &Settings::measure, measures, "Quantity to output for each frequency bin"),
              text("bands", &Settings::bands,
                   "Frequency bands whose power to output instead of the bins, in Hz, such as "
                   "alpha:8-12,beta:12-30. A band includes its lower edge but not its upper. These names "
                   "need no edges: delta (1-4), theta (4-8), alpha (8-13), beta (13-30) and gamma (30-80)")
                  .changeable(When::playing),
              number("min-frequency", &Settings::min_frequency_hz, {0, 1e9},
                     "Lowest frequency to output, in Hz"),
              number("max-frequency", &Settings::max_frequency_hz, {0, 1e9},
                     "Highest frequency to output, in Hz. 0 means half the sampling rate"),
          },
          taper_options<Settings>()));
}

Stage<Spectrum> describe_spectrum() {
  return {
      {.name = "dspspectrum",
       .title = "Spectra and band power",
       .category = StageSummary::Category::analyzer,
       .summary =
           "Computes the spectrum, or the power in frequency bands, of each channel in each time window. The "
           "output is a signal with one channel for each input channel and bin or band, named like C3:alpha",
       .usage = "window=1 bands=theta,gamma",
       .ports = {.changes_channels = true, .changes_rate = true},
       .examples = {{.options = "window=0.002 hop=0.001 segment=0.0008 max-frequency=4000",
                     .down = 30,
                     .window = 60,
                     .channels = 20}}},
      spectrum_options()};
}

const Registration<describe_spectrum> spectrum_registration;

}  // namespace
}  // namespace dsp
