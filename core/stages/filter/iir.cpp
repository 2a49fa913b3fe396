#include "core/stages/filter/iir.h"

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/filter/iir_design.h"
#include "core/io/file/parameter_file.h"

namespace dsp {
namespace {

Sections load_sections(const std::string& path) {
  if (path.empty()) return {};
  const Array file = load_parameters("sos-file", path);
  if (file.values.empty() || file.shape.empty() || file.shape.size() > 2 || file.shape.back() != 6) {
    fail(ErrorCode::settings, "sos-file={} is {}, but sections need N x 6: b0 b1 b2 a0 a1 a2", path,
         describe_shape(file.shape));
  }
  if (file.values.size() / 6 > limits::iir_order) {
    fail(ErrorCode::settings, "sos-file={} has {} sections, and the limit is {}", path,
         file.values.size() / 6, limits::iir_order);
  }
  Sections sections;
  for (auto row = file.values.begin(); row != file.values.end(); row += 6) {
    const double a0 = row[3];
    if (a0 == 0)
      fail(ErrorCode::settings, "sos-file={} has a0=0 in section {}; a row is b0 b1 b2 a0 a1 a2", path,
           sections.size());
    sections.push_back({row[0] / a0, row[1] / a0, row[2] / a0, row[4] / a0, row[5] / a0});
  }
  return sections;
}

/// All the filters that the settings ask for, and the words for them in an error.
struct Filters {
  Filters(const Iir::Settings& settings, const Sections& given, double rate_hz) {
    // These come first, so that an error counts sections as the file does.
    if (!given.empty()) add(given, "sos-file=" + settings.sos_file);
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

}  // namespace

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

}  // namespace dsp
