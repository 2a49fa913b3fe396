// Works on a window of signal in the sorter's order of sites: subtracts spikes from it, and cuts waveforms
// out.
#pragma once

#include <functional>

#include "core/sort/match/matcher.h"
#include "kernels/sort/project_spikes.k"
#include "kernels/sort/subtract_spikes.k"

namespace dsp::sorting {

struct Cut {
  /// As in `Spike`.
  std::uint32_t start;
  SiteRange sites;
};

/// Waveforms on their way to the host.
class CutWaveforms {
 public:
  CutWaveforms() = default;
  explicit CutWaveforms(Buffer<float> weights) : weights_(std::move(weights)) {}

  /// Waits for them. They follow each other in the order of the cuts, and live as long as this object.
  [[nodiscard]] Shape* shapes() const {
    return reinterpret_cast<Shape*>(weights_.on_host(Access::write).data());
  }

 private:
  Buffer<float> weights_;
};

class Residual {
 public:
  Residual(Stream& stream, const Scene& scene);

  /// A copy of the sorted channels of `window`, which the other methods may change.
  Block take_sites(const Block& window);
  void subtract(const Block& window, const Matched& matched);
  /// `take`, if it is given, provides that many floats of host memory for the result, aligned to 16 bytes.
  CutWaveforms cut(const Block& window, std::span<const Cut> cuts,
                   const std::function<Buffer<float>(std::size_t)>& take = {});

 private:
  [[nodiscard]] Buffer<std::uint32_t> send(const std::vector<std::uint32_t>& words);

  Stream& stream_;
  std::uint32_t sites_, length_;
  std::vector<std::uint32_t> channels_;
  std::size_t known_inputs_ = 0;
  MatrixMultiply selection_;
  KernelHandle<kernels::SubtractSpikesArgs> subtract_;
  KernelHandle<kernels::ProjectSpikesArgs> project_;
  Buffer<float> shapes_, filters_;
  Pool windows_, lists_, weights_, downloads_;
};

}  // namespace dsp::sorting
