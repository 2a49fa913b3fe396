// dspiir: IIR filters. It matches scipy.signal.sosfilt, or sosfiltfilt with `zero_phase`.
//
// The second-order sections of `iirfilter`, `iirnotch` and a file are joined into one cascade, which
// `SosFilter` or `ZeroPhase` applies.
#include <optional>
#include <string>

#include "core/base/limits.h"
#include "core/design/filter/group_delay.h"
#include "core/design/filter/iir_design.h"
#include "core/design/filter/prototypes.h"
#include "core/io/file/parameter_file.h"
#include "core/primitives/column_copier.h"
#include "core/primitives/sos_filter.h"
#include "core/primitives/zero_phase.h"
#include "core/stages/base/shared_options.h"

namespace dsp {
namespace {

class Iir final : public Op {
 public:
  using Initial = SosFilter::Start;

  struct Settings : Prototype {
    double highpass_hz = 0;
    double lowpass_hz = 0;
    std::string bandstop;
    double notch_hz = 0;
    double quality = 30;
    int harmonics = 1;
    ArraySource sos_file;
    bool zero_phase = false;
    Initial initial = Initial::steady;
  };

  Iir(const OpContext& context, const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override {
    return zero_phase_ ? zero_phase_->latency_frames() : 0;
  }
  [[nodiscard]] std::size_t settling_frames() const override { return settling_frames_; }
  [[nodiscard]] Response response() const override { return {0, causal_ ? mean_group_delay(sections_) : 0}; }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;
  std::size_t take_over(const Op& old) override;

 private:
  Initial initial_;
  Sections sections_;
  std::size_t settling_frames_ = 0;
  DigitalBypass digital_;
  /// Exactly one of these two exists.
  std::optional<SosFilter> causal_;
  std::optional<ZeroPhase> zero_phase_;
};

Sections load_sections(const ArraySource& source) {
  if (source.empty()) return {};
  const Array file = load_parameters("sos-file", source);
  if (file.values.empty() || file.shape.empty() || file.shape.size() > 2 || file.shape.back() != 6) {
    fail(ErrorCode::settings, "sos-file={} is {}, but sections need N x 6: b0 b1 b2 a0 a1 a2", source,
         describe_shape(file.shape));
  }
  if (file.values.size() / 6 > limits::iir_order) {
    fail(ErrorCode::settings, "sos-file={} has {} sections, and the limit is {}", source,
         file.values.size() / 6, limits::iir_order);
  }
  Sections sections;
  for (auto row = file.values.begin(); row != file.values.end(); row += 6) {
    const double a0 = row[3];
    if (a0 == 0)
      fail(ErrorCode::settings, "sos-file={} has a0=0 in section {}; a row is b0 b1 b2 a0 a1 a2", source,
           sections.size());
    sections.push_back({row[0] / a0, row[1] / a0, row[2] / a0, row[4] / a0, row[5] / a0});
  }
  return sections;
}

/// The sections of all filters that the settings ask for, and their names for error messages.
struct Filters {
  Filters(const Iir::Settings& settings, const Sections& given, double rate_hz) {
    // The file's sections come first, so that an error numbers them as the file does.
    if (!given.empty()) add(given, fmt::format("sos-file={}", settings.sos_file));
    if (const Band band{settings.highpass_hz, settings.lowpass_hz, rate_hz};
        band.lower_hz != 0 || band.upper_hz != 0)
      add(iirfilter(settings, band), band.describe());
    if (!settings.bandstop.empty()) {
      const Band band = Band::stop(settings.bandstop, rate_hz);
      add(iirfilter(settings, band), band.describe());
    }
    if (settings.notch_hz != 0) {
      Sections notches{iirnotch(settings.notch_hz, settings.quality, rate_hz)};
      for (int multiple = 2; multiple <= settings.harmonics && multiple * settings.notch_hz < rate_hz / 2;
           ++multiple)
        notches.push_back(iirnotch(multiple * settings.notch_hz, settings.quality, rate_hz));
      add(notches, fmt::format("notch={}", settings.notch_hz));
    }
    if (sections.empty())
      fail(ErrorCode::settings,
           "the filter has no corner: set highpass, lowpass, bandstop, notch or sos-file");
  }

  void add(const Sections& more, const std::string& name) {
    sections.insert(sections.end(), more.begin(), more.end());
    names += (names.empty() ? "" : " ") + name;
  }

  [[nodiscard]] Cascade planned() const {
    try {
      return plan_cascade(sections);
    } catch (const Error& refusal) {
      fail(refusal.code(), "{}: {}", names, refusal.what());
    }
  }

  Sections sections;
  std::string names;
};

Iir::Iir(const OpContext& context, const Settings& settings)
    : Op(context), initial_(settings.initial), digital_(stream(), input().table) {
  const Filters filters(settings, load_sections(settings.sos_file), input().rate.hz());
  const Cascade cascade = filters.planned();
  sections_ = filters.sections;
  settling_frames_ = decay_frames(cascade.sections, 3e-4);
  if (settings.zero_phase) {
    zero_phase_.emplace(context, cascade, filtfilt_padding(sections_),
                        "zero-phase=true with " + filters.names);
  } else {
    causal_.emplace(stream(), input().channels(), cascade, SosFilter::Direction::forwards).restart(initial_);
  }
}

void Iir::process(const Block& block, Output& output) {
  if (zero_phase_) return zero_phase_->process(block, output);
  Block result = new_block(block.first_frame, block.frames());
  causal_->run(block, result);
  digital_.restore(block, result);
  output.put(std::move(result));
}

void Iir::drain(Ending /*ending*/, Output& output) {
  if (zero_phase_) zero_phase_->drain(output);
  reset();
}

void Iir::reset() { zero_phase_ ? zero_phase_->reset() : causal_->restart(initial_); }

std::size_t Iir::take_over(const Op& /*old*/) {
  // From rest, the filter would have to settle from the whole offset.
  if (causal_) causal_->restart(Initial::steady);
  return settling_frames_;
}

OptionTable<Iir::Settings> iir_options() {
  using Settings = Iir::Settings;
  const Choices initials{"Initial",
                         {{Iir::Initial::steady, "steady",
                           "In the steady state, as if the input had always had its first value"},
                          {Iir::Initial::rest, "rest", "At rest, as if the input had been 0 before"}}};
  const Choices families{
      "Design",
      {{Family::butter, "butter", "Butterworth: flat pass band. The gain at a corner is -3 dB"},
       {Family::cheby1, "cheby1",
        "Chebyshev type I: ripple in the pass band. A corner is where the gain falls below the ripple"},
       {Family::cheby2, "cheby2",
        "Chebyshev type II: ripple in the stop band. A corner is where the attenuation is first reached"},
       {Family::ellip, "ellip",
        "Elliptic: the steepest, with ripple in both bands. A corner is where the gain "
        "falls below the ripple"},
       {Family::bessel, "bessel",
        "Bessel: best preserves waveform shapes. Normalised by phase, as SciPy does by default"}}};
  return join(corner_options<Settings>(),
              OptionTable<Settings>{
                  choice("design", &Settings::family, families,
                         "Filter family for highpass, lowpass and bandstop, as in SciPy's iirfilter"),
                  number("order", &Settings::order, {1, limits::iir_order},
                         "Filter order for highpass, lowpass and bandstop. As in SciPy, a band-pass or "
                         "band-stop has twice this many poles"),
                  number("ripple", &Settings::ripple_db, {0, 100},
                         "Maximum ripple in the pass band, in dB, for design=cheby1 or ellip")
                      .only_with("design=cheby1 or ellip",
                                 [](const auto& set) {
                                   return set.family == Family::cheby1 || set.family == Family::ellip;
                                 }),
                  number("attenuation", &Settings::attenuation_db, {0, 300},
                         "Minimum attenuation in the stop band, in dB, for design=cheby2 or ellip")
                      .only_with("design=cheby2 or ellip",
                                 [](const auto& set) {
                                   return set.family == Family::cheby2 || set.family == Family::ellip;
                                 }),
                  number("notch", &Settings::notch_hz, {0, 1e9},
                         "Frequency to remove with a notch filter, such as 50 or 60 for mains hum, in Hz, as "
                         "in SciPy's iirnotch. 0 means no notch")
                      .changeable(When::playing),
                  number("q", &Settings::quality, {0, 1e9},
                         "Quality factor of each notch: its frequency divided by its width at -3 dB. A "
                         "larger value gives a narrower notch")
                      .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
                  number("harmonics", &Settings::harmonics, {1, limits::iir_order},
                         "Number of multiples of notch to remove. For example, notch=50 harmonics=3 removes "
                         "50, 100 and 150 Hz. Multiples at or above half the sampling rate are skipped")
                      .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
                  array("sos-file", &Settings::sos_file,
                        "A .npy or text file with your own filter as second-order sections, in SciPy's sos "
                        "layout: one row of b0 b1 b2 a0 a1 a2 for each section"),
                  flag("zero-phase", &Settings::zero_phase,
                       "Whether to filter forwards and backwards, like SciPy's sosfiltfilt, so that the "
                       "signal is not shifted in time. This needs later signal, and so adds latency"),
                  choice("initial", &Settings::initial, initials,
                         "State in which the filter starts, and restarts after a gap or a seek. It applies "
                         "only with zero-phase=false")
                      .only_with("zero-phase=false", [](const auto& set) { return !set.zero_phase; }),
              });
}

Stage<Iir> describe_iir() {
  return {
      {.name = "dspiir",
       .title = "IIR filter",
       .summary = "Applies an IIR filter to each channel: a high-pass, low-pass, band-pass, band-stop or "
                  "notch, or your own second-order sections. If you set several, they are applied in series",
       .usage = "highpass=300 lowpass=6000 zero-phase=true",
       .examples = {{"highpass=300 lowpass=6000", "causal"},
                    {"highpass=1000 lowpass=6000 order=3 zero-phase=true", "zero_phase"},
                    {.options = "design=ellip order=3 bandstop=3000,5000 notch=2000 q=3 harmonics=2",
                     .label = "stopping",
                     .live_texts = {{"bandstop", "4000,7000"}}}}},
      iir_options()};
}

const Registration<describe_iir> iir_registration;

}  // namespace
}  // namespace dsp
