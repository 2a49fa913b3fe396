// Classical filters, notches and given sections, in cascade: scipy.signal.sosfilt, or sosfiltfilt with
// `zero_phase`.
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
    /// 0 for none. With both, the design is a band-pass.
    double highpass_hz = 0;
    double lowpass_hz = 0;
    std::string bandstop;
    double notch_hz = 0;
    double quality = 30;
    /// How many multiples of `notch_hz` get a notch, as far as they lie below half the rate.
    int harmonics = 1;
    ArraySource sos_file;
    bool zero_phase = false;
    /// How a causal filter starts.
    Initial initial = Initial::steady;
    bool operator==(const Settings&) const = default;
  };

  Iir(const OpContext& context, const Settings& settings);

  /// After a small step, as in a sweep, the filter goes on from its state. After a large one the old filter
  /// ends as it would at the end of a stream, and the new one starts steady.
  void update(const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override;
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
  DigitalBypass digital_;
  /// One of these two exists.
  std::unique_ptr<SosFilter> causal_;
  std::unique_ptr<ZeroPhase> zero_phase_;
  /// The filter from before an update, until it has put out what it holds.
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

/// All the filters that the settings ask for, and the words for them in an error.
struct Filters {
  Filters(const Iir::Settings& settings, const Sections& given, double rate_hz) {
    // These come first, so that an error counts sections as the file does.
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
                         {{Iir::Initial::steady, "steady", "As if the first frame had always been there"},
                          {Iir::Initial::rest, "rest", "As if zeros had come before"}}};
  const Choices families{
      "Design",
      {{Family::butter, "butter", "Butterworth: flat; -3 dB at a corner"},
       {Family::cheby1, "cheby1", "Chebyshev I: a corner is where the ripple ends"},
       {Family::cheby2, "cheby2", "Chebyshev II: a corner is where the attenuation is reached"},
       {Family::ellip, "ellip", "Elliptic: steepest; a corner is where the ripple ends"},
       {Family::bessel, "bessel", "Bessel: keeps shapes; normalised by phase"}}};
  return join(
      corner_options<Settings>(),
      OptionTable<Settings>{
          choice("design", &Settings::family, families,
                 "The family of highpass, lowpass and bandstop, as in SciPy's iirfilter"),
          number("order", &Settings::order, {1, limits::iir_order},
                 "Order of the design as in SciPy: a band has twice as many poles"),
          number("ripple", &Settings::ripple_db, {0, 100},
                 "Ripple of the pass band of cheby1 and ellip, in decibels")
              .only_with("design=cheby1 or ellip",
                         [](const auto& set) {
                           return set.family == Family::cheby1 || set.family == Family::ellip;
                         }),
          number("attenuation", &Settings::attenuation_db, {0, 300},
                 "Least attenuation in the stop band of cheby2 and ellip, in decibels")
              .only_with("design=cheby2 or ellip",
                         [](const auto& set) {
                           return set.family == Family::cheby2 || set.family == Family::ellip;
                         }),
          number("notch", &Settings::notch_hz, {0, 1e9},
                 "Frequency to remove, like SciPy's iirnotch, in hertz; 0 for none")
              .changeable(When::playing),
          number("q", &Settings::quality, {0, 1e9}, "A notch's frequency over its width at -3 dB")
              .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
          number("harmonics", &Settings::harmonics, {1, limits::iir_order},
                 "Count of multiples of notch to remove, itself included, as far as they lie below half "
                 "the rate")
              .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
          array("sos-file", &Settings::sos_file,
                "A .npy or text file of second-order sections, a row of b0 b1 b2 a0 a1 a2 for each"),
          flag("zero-phase", &Settings::zero_phase,
               "Whether to filter forward and backward, like SciPy's sosfiltfilt; this looks ahead, and so "
               "adds latency"),
          choice("initial", &Settings::initial, initials,
                 "How a causal filter starts, also after a gap or a seek")
              .only_with("zero-phase=false", [](const auto& set) { return !set.zero_phase; }),
      });
}

Stage<Iir> describe_iir() {
  return {{.name = "dspiir",
           .title = "IIR filter",
           .summary = "Filters each channel with a classical design, notches or given sections; those set "
                      "together cascade",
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
