#include "core/primitives/fft_fir.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numbers>

#include "core/base/limits.h"
#include "core/device/transfers.h"
#include "core/primitives/batched_fft.h"
#include "kernels/fft/fft_filter.h"

namespace dsp {
namespace {

/// The frames of a segment: a power of two, and for a file at least `filters` times the taps.
std::size_t segment_frames(const OpContext& context, std::size_t taps, double filters) {
  const auto wanted = static_cast<std::size_t>((context.is_live ? 2 : filters) * static_cast<double>(taps));
  return std::bit_ceil(std::min(wanted, std::size_t{2} * limits::fir_taps));
}

/// A launch for each pass of the transform.
class FirInPasses final : public FftFir {
 public:
  FirInPasses(const OpContext& context, std::size_t taps)
      : taps_(taps),
        // A column holds two segments, and with few channels each needs several columns to fill a strip.
        segments_(context.is_live ? 1 : 2 * divide_up(kernels::strip_width, context.input.channels())),
        transform_(context.stream, segment_frames(context, taps, 3)) {}

  [[nodiscard]] std::size_t batch() const override { return segments_ * (transform_.size() - taps_ + 1); }

  void set(const std::vector<std::vector<double>>& filters) override {
    transform_.convolve_with(filters.size(), [&](std::size_t channel) {
      return Complexes(filters[channel].begin(), filters[channel].end());
    });
  }

  void run(const Block& window, const Block& result) override {
    const std::uint32_t size = transform_.size(), step = size - taps_ + 1;
    const kernels::FftEdgeArgs load{
        .segments = {1, 2 * step, 0}, .end_row = size, .second = step, .task = kernels::fft_load_pairs};
    kernels::FftEdgeArgs store = load;
    store.first_row = taps_ - 1;
    store.task = kernels::fft_store_pairs;
    transform_.run(window, divide_up(result.frames(), load.segments.hop), load, {}, {},
                   [&](const Buffer<float>& work, kernels::Strips strips) {
                     transform_.store(work, strips, store, result);
                   });
  }

 private:
  std::size_t taps_, segments_;
  BatchedFft transform_;
};

/// One launch of kernels/fft/fft_filter.h, whose header has the mathematics.
class FirInCache final : public FftFir {
 public:
  // Segments are shorter than those of passes, since they are the faster the better they fit the cache.
  FirInCache(const OpContext& context, std::size_t taps)
      : stream_(context.stream),
        kernel_(stream_.device(), kernels::fft_filter),
        lanes_(context.input.channels()),
        taps_(taps),
        rows_(segment_frames(context, taps, 2.5) / 2),
        segments_(context.is_live ? 1 : lanes_.segments),
        angles_(2 * rows_, 0.25) {
    for (std::size_t node = 2; node < angles_.size(); ++node)
      angles_[node] = (angles_[node / 2] + static_cast<double>(node % 2)) / 2;
    std::vector<float> twiddles;
    for (std::size_t node = 0; node < rows_; ++node) {
      for (const double power : {0.25, 0.5, 0.75}) {
        const std::complex<float> twiddle(turned(power * angles_[node]));
        twiddles.insert(twiddles.end(), {twiddle.real(), twiddle.imag()});
      }
    }
    twiddles_ = upload(stream_, twiddles);
  }

  [[nodiscard]] std::size_t batch() const override { return segments_ * hop(); }

  void set(const std::vector<std::vector<double>>& filters) override {
    is_shared_ = filters.size() == 1;
    const std::size_t width = is_shared_ ? 1 : kernels::strip_width, groups = is_shared_ ? 1 : lanes_.groups;
    std::map<std::vector<double>, std::vector<std::complex<float>>> known;
    std::vector<float> tables(2 * groups * rows_ * width);
    for (std::size_t column = 0; column < groups * width; ++column) {
      // With few channels, the later lanes are those of further segments.
      const std::vector<double>& filter = filters[column % filters.size()];
      std::vector<std::complex<float>>& values = known[filter];
      if (values.empty()) values = values_at_leaves(filter);
      float* const table = &tables[2 * (column / width) * rows_ * width + column % width];
      for (std::size_t leaf = 0; leaf < rows_; ++leaf) {
        table[2 * leaf * width] = values[leaf].real();
        table[(2 * leaf + 1) * width] = values[leaf].imag();
      }
    }
    rewrite(stream_, tables, response_);
  }

  void run(const Block& window, const Block& result) override {
    const std::size_t strips = divide_up(result.frames(), lanes_.segments * hop()) * lanes_.groups;
    Launch launch(stream_);
    launch.run(kernel_,
               {.x = launch.in(window.samples),
                .y = launch.out(result.samples),
                .twiddles = launch.in(twiddles_),
                .response = launch.in(response_),
                .frames = word(result.frames()),
                .channels = word(result.channels),
                .taps = word(taps_),
                .rows = word(rows_),
                .is_shared = is_shared_},
               Grid::per_element(strips).costing(100 * rows_ * kernels::strip_width));
  }

 private:
  static std::complex<double> turned(double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); }
  [[nodiscard]] std::size_t hop() const { return 2 * rows_ - taps_ + 1; }

  /// A leaf's angle is (k + 1/4) / M turns, so the values are a transform of length M, after a twist.
  [[nodiscard]] std::vector<std::complex<float>> values_at_leaves(const std::vector<double>& filter) const {
    const auto rows = static_cast<double>(rows_);
    Complexes twisted(rows_);
    for (std::size_t tap = 0; tap < filter.size(); ++tap)
      twisted[tap % rows_] += filter[tap] / rows * turned(static_cast<double>(tap) / (4 * rows));
    const Complexes spectrum = fourier_transform(std::move(twisted), rows_);
    std::vector<std::complex<float>> values;
    for (const double angle : std::span(angles_).subspan(rows_))
      values.emplace_back(spectrum[(rows_ - static_cast<std::size_t>(angle * rows)) % rows_]);
    return values;
  }

  Stream& stream_;
  KernelHandle<kernels::FftFilterArgs> kernel_;
  kernels::FftFilterLanes lanes_;
  std::size_t taps_, rows_, segments_;
  /// For each node t^m - c of the tree, the angle of c in turns.
  std::vector<double> angles_;
  Buffer<float> twiddles_, response_;
  bool is_shared_ = true;
};

}  // namespace

std::unique_ptr<FftFir> FftFir::make(const OpContext& context, std::size_t taps) {
  if (kernels::fft_filter_plan(context.stream.device().limits()))
    return std::make_unique<FirInCache>(context, taps);
  return std::make_unique<FirInPasses>(context, taps);
}

}  // namespace dsp
