// dspiir: IIR filters. It matches scipy.signal.sosfilt, or sosfiltfilt with `zero_phase`.
//
// The second-order sections of `iirfilter`, `iirnotch` and a file are joined into one cascade, which
// `SosFilter` or `ZeroPhase` applies.
#include <memory>
#include <string>

#include "core/base/limits.h"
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
    bool operator==(const Settings&) const = default;
  };

  Iir(const OpContext& context, const Settings& settings);

  /// Applies new frequencies. The filter keeps its state if no coefficient changes by more than 25%, as in a
  /// sweep. Otherwise the old filter is drained as at the end of a stream, and the new one starts in the
  /// steady state.
  void update(const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override;
  [[nodiscard]] std::size_t settling_frames() const override { return decay_frames(sections_, 3e-4); }
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void design(const Settings& settings);
  void replace(std::unique_ptr<SosFilter> causal, std::unique_ptr<ZeroPhase> zero_phase);
  void drain_replaced(Output& output);

  Settings settings_;
  Sections given_;
  Arrangement arrangement_;
  std::vector<StateVariable> sections_;
  DigitalBypass digital_;
  /// Exactly one of these two exists.
  std::unique_ptr<SosFilter> causal_;
  std::unique_ptr<ZeroPhase> zero_phase_;
  /// The filter that an update replaced, until it has output the frames that it holds.
  std::unique_ptr<ZeroPhase> replaced_;
  bool is_running_ = false;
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

  [[nodiscard]] Cascade planned(const Arrangement& preferred) const {
    try {
      return plan_cascade(sections, preferred);
    } catch (const Error& refusal) {
      fail(refusal.code(), "{}: {}", names, refusal.what());
    }
  }

  Sections sections;
  std::string names;
};

Iir::Iir(const OpContext& context, const Settings& settings)
    : Op(context), given_(load_sections(settings.sos_file)), digital_(stream(), input().table) {
  design(settings);
}

void Iir::update(const Settings& settings) {
  if (settings != settings_) design(settings);
}

void Iir::design(const Settings& settings) {
  const Filters filters(settings, given_, input().rate.hz());
  const Cascade cascade = filters.planned(is_running_ ? arrangement_ : Arrangement{});
  if (settings.zero_phase) {
    const std::string cause = "zero-phase=true with " + filters.names;
    if (!zero_phase_ || !zero_phase_->retune(context(), cascade, cause)) {
      replace(nullptr,
              std::make_unique<ZeroPhase>(context(), cascade, filtfilt_padding(filters.sections), cause));
    }
  } else if (causal_ && causal_->is_near(cascade)) {
    causal_->tune(cascade);
  } else {
    replace(
        std::make_unique<SosFilter>(stream(), input().channels(), cascade, SosFilter::Direction::forwards),
        nullptr);
  }
  settings_ = settings;
  arrangement_ = cascade.arrangement;
  sections_ = cascade.sections;
  if (causal_ && !is_running_) causal_->restart(settings.initial);
}

void Iir::replace(std::unique_ptr<SosFilter> causal, std::unique_ptr<ZeroPhase> zero_phase) {
  if (!replaced_) replaced_ = std::move(zero_phase_);
  causal_ = std::move(causal);
  zero_phase_ = std::move(zero_phase);
}

std::size_t Iir::latency_frames() const { return zero_phase_ ? zero_phase_->latency_frames() : 0; }

void Iir::drain_replaced(Output& output) {
  if (const auto replaced = std::move(replaced_)) replaced->drain(output);
}

void Iir::process(const Block& block, Output& output) {
  drain_replaced(output);
  is_running_ = true;
  if (zero_phase_) return zero_phase_->process(block, output);
  Block result = new_block(block.first_frame, block.frames());
  causal_->run(block, result);
  digital_.restore(block, result);
  output.put(std::move(result));
}

void Iir::drain(Ending /*ending*/, Output& output) {
  drain_replaced(output);
  if (zero_phase_) zero_phase_->drain(output);
  reset();
}

void Iir::reset() {
  replaced_.reset();
  is_running_ = false;
  if (zero_phase_) zero_phase_->reset();
  if (causal_) causal_->restart(settings_.initial);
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
