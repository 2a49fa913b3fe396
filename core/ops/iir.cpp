#include "core/ops/iir.h"

#include "core/design/butterworth.h"
#include "core/error.h"

namespace dsp {

Iir::Iir(const Setup& setup, const Settings& settings) : Op(setup), digital_(stream(), input().table) {
  design(settings);
}

void Iir::update(const Settings& settings) {
  if (settings != settings_) design(settings);
}

void Iir::design(const Settings& settings) {
  const Sections sections =
      butterworth(settings.order, settings.highpass_hz, settings.lowpass_hz, input().rate.hz());
  const Cascade cascade = plan_cascade(sections);
  std::unique_ptr<Recursion> causal;
  std::unique_ptr<ZeroPhase> zero_phase;
  if (settings.zero_phase) {
    const std::string cause = settings.highpass_hz > 0
                                  ? fmt::format("zero-phase=true with highpass={}", settings.highpass_hz)
                                  : fmt::format("zero-phase=true with lowpass={}", settings.lowpass_hz);
    zero_phase = std::make_unique<ZeroPhase>(setup(), cascade, filtfilt_padding(sections), cause);
  } else {
    causal =
        std::make_unique<Recursion>(stream(), input().channels(), cascade, Recursion::Direction::forwards);
    causal->restart(is_running_ ? Initial::steady : settings.initial);
  }
  if (!replaced_) replaced_ = std::move(zero_phase_);
  causal_ = std::move(causal);
  zero_phase_ = std::move(zero_phase);
  settings_ = settings;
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
