#include "core/primitives/batched_fft.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "core/device/transfers.h"
#include "core/engine/per_channel_constants.h"

namespace dsp {
namespace {

std::uint32_t reversed_bits(std::size_t index, std::uint32_t bits) {
  std::uint32_t reversed = 0;
  for (std::uint32_t bit = 0; bit < bits; ++bit) reversed |= (index >> bit & 1) << (bits - 1 - bit);
  return reversed;
}

}  // namespace

BatchedFft::BatchedFft(Stream& stream, std::size_t min_size)
    : stream_(stream),
      bits_(std::bit_width(std::max<std::size_t>(min_size, kernels::strip_run) - 1)),
      edge_(stream.device(), kernels::fft_edge),
      work_(stream.device()) {
  for (std::uint32_t low = 0, left = kernels::fft_pass_plan(bits_, stream.device().limits()); left > 0;
       --left) {
    const std::uint32_t stages = divide_up(bits_ - low, left);
    passes_.push_back({low, stages, {stream.device(), kernels::fft_pass, stages}});
    low += stages;
  }
  twiddles_ = upload_twiddles(stream, size());
}

Buffer<float> BatchedFft::upload_twiddles(Stream& stream, std::size_t size) {
  return upload(stream, repeated_constants(size / 2, 2, 2, [&](std::size_t power, std::size_t part) {
                  const double angle =
                      -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(size);
                  return part == 0 ? std::cos(angle) : std::sin(angle);
                }));
}

std::uint32_t BatchedFft::row_of(std::size_t index) const {
  return table_ != 0 ? index : reversed_bits(index, bits_);
}

void BatchedFft::convolve_with(std::size_t channels, const std::function<Complexes(std::size_t)>& filter_of) {
  table_ = shared_constants_length(channels);
  std::vector<float> tables(2 * size() * table_);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const Complexes spectrum = fourier_transform(filter_of(channel), size());
    for (std::size_t bin = 0; bin < size(); ++bin) {
      const auto gain = static_cast<std::complex<float>>(spectrum[bin] / static_cast<double>(size()));
      float* const row = &tables[2 * table_ * reversed_bits(bin, bits_)];
      for (std::size_t place = channel; place < table_; place += channels) {
        row[place] = gain.real();
        row[table_ + place] = gain.imag();
      }
    }
  }
  rewrite(stream_, tables, response_);
}

Grid BatchedFft::edge_grid(kernels::Strips strips) const {
  return Grid::per_sample(strips.count * size(), kernels::strip_width, kernels::strip_run).costing(16);
}

void BatchedFft::run_pass(const Pass& pass, const Buffer<float>& work, kernels::Strips strips,
                          bool is_backwards) const {
  Launch launch(stream_);
  launch.run(pass.kernel,
             {.work = launch.out(work),
              .twiddles = launch.in(twiddles_),
              .response = launch.in(response_),
              .strips = strips,
              .low_bit = pass.low_bit,
              .stages = pass.stages,
              .is_backwards = is_backwards,
              .table = word(pass.low_bit == 0 ? table_ : 0)},
             Grid::per_sample(strips.count * size(), kernels::strip_width, std::size_t{1} << pass.stages)
                 .costing(16));
}

void BatchedFft::run(const Block& block, std::size_t segments, const kernels::FftEdgeArgs& how,
                     const Buffer<float>& taper, const Buffer<float>& means, const Consumer& consumer) {
  const std::size_t strip_floats = 2 * size() * kernels::strip_width, columns = segments * block.channels;
  const std::size_t batch =
      std::max<std::size_t>(stream_.device().limits().block_bytes / sizeof(float) / strip_floats, 2) *
      kernels::strip_width;
  for (std::size_t first = 0; first < columns; first += batch) {
    const std::size_t end = std::min(first + batch, columns),
                      count = divide_up(end - first, kernels::strip_width);
    const kernels::Strips strips{bits_, word(count), word(first), word(end), word(block.channels)};
    const Buffer<float> work = work_.take<float>(count * strip_floats);

    Launch launch(stream_);
    kernels::FftEdgeArgs load = how;
    load.x = launch.in(block.samples);
    load.y = launch.out(work);
    load.taper = launch.in(taper);
    load.means = launch.in(means);
    load.strips = strips;
    load.samples = word(block.samples.size());
    launch.run(edge_, load, edge_grid(strips));
    for (auto pass = passes_.rbegin(); pass != passes_.rend(); ++pass) run_pass(*pass, work, strips, false);
    for (std::size_t pass = 1; table_ != 0 && pass < passes_.size(); ++pass)
      run_pass(passes_[pass], work, strips, true);
    consumer(work, strips);
  }
}

void BatchedFft::store(const Buffer<float>& work, kernels::Strips strips, kernels::FftEdgeArgs how,
                       const Block& result) const {
  Launch launch(stream_);
  how.x = launch.in(work);
  how.y = launch.out(result.samples);
  how.strips = strips;
  how.samples = word(result.samples.size());
  launch.run(edge_, how, edge_grid(strips));
}

}  // namespace dsp
