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
  const Cascade cascade = plan_cascade(sections, is_running_ ? arrangement_ : Arrangement{});
  if (settings.zero_phase) {
    const std::string cause = settings.highpass_hz > 0
                                  ? fmt::format("zero-phase=true with highpass={}", settings.highpass_hz)
                                  : fmt::format("zero-phase=true with lowpass={}", settings.lowpass_hz);
    if (!zero_phase_ || !zero_phase_->retune(setup(), cascade, cause)) {
      replace(nullptr, std::make_unique<ZeroPhase>(setup(), cascade, filtfilt_padding(sections), cause));
    }
  } else if (causal_ && causal_->is_near(cascade)) {
    causal_->tune(cascade);
  } else {
    replace(
        std::make_unique<Recursion>(stream(), input().channels(), cascade, Recursion::Direction::forwards),
        nullptr);
  }
  settings_ = settings;
  arrangement_ = cascade.arrangement;
  if (causal_ && !is_running_) causal_->restart(settings.initial);
}

void Iir::replace(std::unique_ptr<Recursion> causal, std::unique_ptr<ZeroPhase> zero_phase) {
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
