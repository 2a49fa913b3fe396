// Counter-based random numbers: each is a function of a seed and an index, so they can be drawn in any order.
#pragma once

#include <cstdint>
#include <span>

namespace dsp {

/// SplitMix64, with random access to its steps.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : key_(seed) {}

  [[nodiscard]] std::uint64_t bits(std::int64_t index) const {
    std::uint64_t mixed = key_ + (static_cast<std::uint64_t>(index) + 1) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }
  /// A new sequence for each `index`, independent of those for other indices.
  [[nodiscard]] Noise branch(std::int64_t index) const { return Noise(bits(index)); }
  [[nodiscard]] double uniform(std::int64_t index, double low, double high) const {
    return low + (high - low) * static_cast<double>(bits(index) >> 11) * 0x1p-53;
  }

  /// One step of the sequence gives this many normal values.
  static constexpr std::size_t normals_per_step = 4;
  /// Fills `to` with standard normal values, starting at `first_step`. They lie within ±4.3. A remainder of
  /// `to` that is shorter than one step is left as it is.
  void fill_normal(std::int64_t first_step, std::span<float> to) const;

 private:
  std::uint64_t key_;
};

}  // namespace dsp
