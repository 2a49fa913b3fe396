#include <numeric>

#include "core/base/random.h"
#include "core/device/measure.h"
#include "core/device/transfers.h"
#include "core/primitives/batched_fft.h"
#include "core/primitives/column_copier.h"
#include "core/primitives/frame_joiner.h"
#include "core/run/check/check_case.h"
#include "core/sort/match/known_spikes.h"
#include "core/sort/match/peak_finder.h"
#include "core/sort/match/residual.h"
#include "kernels/copy/set_words.k"
#include "kernels/detect/run_sums.k"
#include "kernels/fft/fft_pass.k"
#include "kernels/sort/site_energies.k"

namespace dsp {
namespace {

using sorting::KnownSpikes;

Block noise_block(Stream& stream, std::size_t frames, std::size_t channels) {
  std::vector<float> samples(frames * channels);
  Noise(channels).fill_normal(0, samples);
  return {upload(stream, samples), channels};
}

std::vector<double> values_of(Stream& stream, const Buffer<float>& buffer) {
  const std::vector<float> values = download(stream, buffer);
  return {values.begin(), values.end()};
}

CaseOutcome check_copies(Stream& stream) {
  const Buffer<float> from = noise_block(stream, 1004, 37).samples, to = zeros<float>(stream, from.size());
  copy_by_kernel(stream, from, to);
  copy(stream, to.view(5, 1001), to.view(2003, 1001));
  fill(stream, to.view(7001, 333), 1.5F);
  // A stream chooses for itself whether this kernel does those two.
  Launch launch(stream);
  launch.run(KernelHandle(stream.device(), kernels::set_words),
             {.y = launch.out(to.view(9001, 333).as<std::uint32_t>()), .count = 333, .filling = 0x40000000},
             Grid::per_element(333));
  return {.indices = {{"samples", values_of(stream, to)}}};
}

CaseOutcome check_column_copies(Stream& stream) {
  const Block from = noise_block(stream, 301, 37), to = noise_block(stream, 200, 37);
  ColumnCopier copier(stream);
  copier.set({{36}, {2, 1}});
  copier.copy(from, to, {.up = 2, .down = 3}, 0);
  return {.indices = {{"samples", values_of(stream, to.samples)}}};
}

CaseOutcome check_run_sums(Stream& stream) {
  constexpr std::uint32_t channels = 37, frames = 301, summed = 5;
  const Block signal = noise_block(stream, frames, channels), scales = noise_block(stream, 1, channels),
              sums = noise_block(stream, divide_up(summed + frames, kernels::noise_run), channels);
  Launch launch(stream);
  launch.run(KernelHandle(stream.device(), kernels::run_sums),
             {launch.in(signal.samples), launch.in(scales.samples), launch.out(sums.samples), frames,
              channels, summed},
             Grid::per_sample(summed + frames, channels, kernels::noise_run));
  return {.values = {{"sums", values_of(stream, sums.samples)}}};
}

/// The transforms of 32 rows. Only some GPUs plan a pass that long, and the CPU has no code for it.
CaseOutcome check_longest_fft_pass(Stream& stream) {
  constexpr std::uint32_t bits = 5, rows = 1 << bits, strips = 3;
  const Buffer<float> work =
      noise_block(stream, std::size_t{strips} * rows, std::size_t{2} * kernels::strip_width).samples;
  const Buffer<float> twiddles = BatchedFft::upload_twiddles(stream, rows);
  const auto pass = [&](std::uint32_t low_bit, std::uint32_t stages) {
    Launch launch(stream);
    launch.run(KernelHandle(stream.device(), kernels::fft_pass, stages),
               {.work = launch.out(work),
                .twiddles = launch.in(twiddles),
                .strips = {.bits = bits, .count = strips},
                .low_bit = low_bit,
                .stages = stages},
               Grid::per_sample(std::size_t{strips} * rows, kernels::strip_width, std::size_t{1} << stages));
  };
  if (stream.device().limits().is_gpu) {
    pass(0, bits);
  } else {
    pass(3, 2);
    pass(0, 3);
  }
  return {.values = {{"spectra", values_of(stream, work)}}};
}

CaseOutcome check_joining(Stream& stream) {
  struct Joined final : Output {
    void put(Block joined) override { block = std::move(joined); }
    void put(Events /*events*/) override {}
    Block block;
  } joined;
  FrameJoiner joiner(stream, 3);
  for (std::size_t input = 0; input < 3; ++input)
    joiner.push(input, noise_block(stream, 301, 1 + 17 * input));
  joiner.join(joined);
  return {.indices = {{"samples", values_of(stream, joined.block.samples)}}};
}

CaseOutcome check_site_energies(Stream& stream) {
  constexpr std::uint32_t channels = 37, sites = 7, events = 101, frames = 19;
  const Block signal = noise_block(stream, 301, channels);
  std::vector<std::uint32_t> starts(events), neighbours(std::size_t{channels} * sites);
  for (std::uint32_t index = 0; index < starts.size(); ++index) starts[index] = 97 * index;
  for (std::uint32_t index = 0; index < neighbours.size(); ++index) neighbours[index] = 3 * index % channels;
  const auto listed = upload(stream, starts), near = upload(stream, neighbours);
  const Buffer<float> energies = zeros<float>(stream, std::size_t{events} * sites);
  Launch launch(stream);
  launch.run(KernelHandle(stream.device(), kernels::site_energies),
             {launch.in(signal.samples), launch.in(listed), launch.in(near), launch.out(energies), events,
              channels, frames, sites},
             Grid::per_sample(events, sites));
  return {.values = {{"energies", values_of(stream, energies)}}};
}

CaseOutcome check_matching(Stream& stream) {
  const KnownSpikes known;
  CaseOutcome outcome;
  for (const auto& planted : {KnownSpikes::lone_spikes(), KnownSpikes::overlapping_spikes()}) {
    sorting::Residual residual(stream, known.scene);
    const Block signal = residual.take_sites(known.signal_of(stream, planted));
    const sorting::Matched matched = known.match(stream, signal);
    std::vector<sorting::Cut> cuts;
    for (const sorting::Spike& spike : matched.spikes) {
      outcome.indices["starts"].push_back(spike.start);
      outcome.indices["units"].push_back(spike.unit);
      outcome.values["scales"].push_back(spike.scale);
      cuts.push_back({spike.start, {3, 8}});
    }
    const sorting::CutWaveforms cut = residual.cut(signal, cuts);
    for (const sorting::Shape& shape : std::span(cut.shapes(), 5 * cuts.size()))
      outcome.values["weights"].insert(outcome.values["weights"].end(), shape.begin(), shape.end());
    // Taking the spikes out three times leaves a signal of their size, where once would leave only rounding.
    for (int time = 0; time < 3; ++time) residual.subtract(signal, matched);
    std::ranges::copy(values_of(stream, signal.samples), std::back_inserter(outcome.values["residual"]));
  }
  return outcome;
}

CaseOutcome check_peak_finding(Stream& stream) {
  const KnownSpikes known;
  sorting::PeakFinder finder(stream, known.scene);
  finder.start(known.signal_of(stream, KnownSpikes::lone_spikes()));
  CaseOutcome outcome;
  for (const sorting::Peak& peak : finder.finish()) {
    outcome.indices["starts"].push_back(peak.start);
    outcome.indices["sites"].push_back(peak.site);
    outcome.values["sizes"].push_back(peak.size);
  }
  return outcome;
}

}  // namespace

std::vector<CheckCase> kernel_cases() {
  return {{"copies and fills", check_copies},
          {"passing digital channels on", check_column_copies},
          {"dspdetect, following the noise", check_run_sums},
          {"five stages of an FFT in one pass", check_longest_fft_pass, false},
          {"dspmerge", check_joining},
          {"dspmotion, the energies of spikes", check_site_energies},
          {"dspsort, finding peaks", check_peak_finding},
          {"dspsort, matching and subtracting", check_matching}};
}

}  // namespace dsp
