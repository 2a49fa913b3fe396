#include "core/primitives/sos_filter.h"

#include <algorithm>
#include <bit>

#include "core/device/transfers.h"

namespace dsp {
namespace {

/// The entries that one pass sums for each span. It is a power of two, so that stride * span is again a valid
/// span length, whose transition matrix is in the table.
constexpr std::size_t terms_per_pass = 8;
/// Span lengths are rounded up to m * 2^k, with m from 8 to 15. That is within 12.5% of the ideal for all but
/// the shortest spans, and needs only 8 transition matrices for each k.
constexpr std::size_t factors = 8, doublings = 28, transition_count = factors * doublings;

std::size_t rounded_span(std::size_t frames) {
  return round_up(frames, std::max<std::size_t>(std::bit_floor(frames) / factors, kernels::iir_run));
}

std::size_t transition_index(std::size_t frames) {
  const std::size_t doubled = std::bit_width(frames / factors) - 1;
  return ((frames >> doubled) - factors) * doublings + std::min(doubled, doublings - 1);
}

std::size_t max_sections(SectionForm form) {
  return form == SectionForm::compensated ? 4 : max_chamberlin_sections;
}

std::uint32_t first_variant(SectionForm form) {
  if (form == SectionForm::trapezoidal) return 0;
  return form == SectionForm::compensated ? kernels::iir_compensated : kernels::iir_chamberlin;
}

}  // namespace

SosFilter::SosFilter(Stream& stream, std::size_t channels, const Cascade& cascade, Direction direction)
    : stream_(stream),
      channels_(channels),
      direction_(direction),
      cascade_(cascade),
      entries_(stream.device()) {
  Device& device = stream.device();
  const std::size_t stage_sections = max_sections(cascade.form);
  for (std::size_t first = 0; first < cascade.sections.size(); first += stage_sections) {
    const std::size_t count = std::min(stage_sections, cascade.sections.size() - first);
    const std::uint32_t variant = variant_for(kernels::iir, count + first_variant(cascade.form));
    const std::size_t padded = variant % kernels::iir_compensated;
    stages_.push_back({.first_section = first,
                       .sections = count,
                       .variant = variant,
                       .kernel = {device, kernels::iir, variant},
                       .coefficients = {device, 7 * padded},
                       .state = zeros<float>(stream_, 4 * padded * channels_),
                       .next_state = zeros<float>(stream_, 4 * padded * channels_),
                       .transitions = {device, transition_count * 4 * padded * padded},
                       .responses = {device, kernels::iir_weighed * 2 * padded}});
  }
  upload_coefficients();
}

void SosFilter::upload_coefficients() {
  for (Stage& stage : stages_) {
    const auto sections = std::span(cascade_.sections).subspan(stage.first_section, stage.sections);
    std::vector padded(sections.begin(), sections.end());
    padded.resize(stage.variant % kernels::iir_compensated);

    std::vector<float> coefficients, transitions;
    for (const StateVariable& section : padded)
      std::ranges::copy(coefficients_of(section, cascade_.form), std::back_inserter(coefficients));
    // The sections that pad the cascade pass their input on exactly while their state is 0.
    double level = 1;
    for (std::size_t index = 0; index < padded.size(); ++index) {
      coefficients.push_back(index < sections.size() ? static_cast<float>(level) : 0);
      level *= padded[index].out_low;
    }
    for (std::int64_t factor = factors; factor < std::int64_t{2 * factors}; ++factor) {
      for (const double value : state_transitions(padded, factor, doublings))
        transitions.push_back(static_cast<float>(value));
    }
    write(stream_, coefficients, stage.coefficients);
    write(stream_, transitions, stage.transitions);
    const std::vector<double> responses = state_responses(padded, kernels::iir_weighed);
    write(stream_, std::vector<float>(responses.begin(), responses.end()), stage.responses);
    stage.memory_frames = static_cast<std::size_t>(decay_frames(sections, 1e-8));
  }
}

std::size_t SosFilter::span_for(std::size_t frames) const {
  const auto plan =
      kernels::iir_plan(channels_, cascade_.form == SectionForm::compensated, stream_.device().limits());
  const bool is_cut = plan.spans > 1 && !cascade_.is_ill_conditioned;
  return std::min(rounded_span(is_cut ? std::max(divide_up(frames, plan.spans), plan.min_span) : frames),
                  plan.max_span);
}

void SosFilter::run(const Block& block, const Block& result) {
  const std::size_t frames = block.frames(),
                    max_frames = cascade_.is_ill_conditioned ? kernels::iir_max_gpu_span : frames;
  for (std::size_t done = 0; done < frames; done += max_frames) {
    const std::size_t count = std::min(max_frames, frames - done);
    const std::size_t skip = direction_ == Direction::forwards ? done : frames - done - count;
    for (Stage& stage : stages_)
      run_stage(stage, (&stage == stages_.data() ? block : result).part(skip, count),
                result.part(skip, count));
    start_.reset();
  }
}

void SosFilter::run_stage(Stage& stage, const Block& block, const Block& result) {
  if (start_ == Start::rest) fill(stream_, stage.state, 0);
  const std::size_t span = span_for(block.frames()), spans = divide_up(block.frames(), span);
  const std::size_t states = 2 * std::size_t{stage.variant % kernels::iir_compensated};
  const std::size_t tail = std::min(span, round_up(stage.memory_frames + 1, kernels::iir_run));
  Buffer<float> entries;

  const auto pass = [&](std::uint32_t which, std::size_t terms, std::size_t stride) {
    Buffer<float> next_entries;
    if (which != kernels::iir_filter) next_entries = entries_.take<float>(spans * states * channels_);
    const std::size_t transition = transition_index(stride * span);
    Launch launch(stream_);
    launch.run(
        stage.kernel,
        {.x = launch.in(block.samples),
         .y = launch.out(result.samples),
         .coefficients = launch.in(stage.coefficients),
         .transition = launch.in(stage.transitions.view(transition * states * states, states * states)),
         .responses = launch.in(stage.responses),
         .state = launch.in(stage.state),
         .next_state = launch.out(stage.next_state),
         .entries = launch.in(entries),
         .next_entries = launch.out(next_entries),
         .frames = word(block.frames()),
         .channels = word(channels_),
         .span = word(span),
         .tail = word(tail),
         .variant = stage.variant,
         .pass = which,
         .terms = word(terms),
         .stride = word(stride),
         .starts_steady = start_ == Start::steady,
         .backwards = direction_ == Direction::backwards},
        Grid::per_sample(block.frames(), channels_, std::min(span, block.frames()))
            .costing(which == kernels::iir_fold ? 1 : 5 * states));
    entries = next_entries;
  };

  const std::size_t remembered = std::min(divide_up(stage.memory_frames, span) + 1, spans);
  std::size_t stride = 1;
  if (spans > 1) pass(kernels::iir_ends, 0, 1);
  for (; stride * terms_per_pass < remembered; stride *= terms_per_pass)
    pass(kernels::iir_fold, terms_per_pass, stride);
  pass(kernels::iir_filter, divide_up(remembered, stride), stride);
  std::swap(stage.state, stage.next_state);
}

}  // namespace dsp
