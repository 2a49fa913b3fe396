// The state-space functions of cascade.h: transition matrices, impulse responses of the states, and decay
// time. Long intervals are covered by repeated squaring of the state matrix.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/design/filter/cascade.h"

namespace dsp {
namespace {

using Vector = std::vector<double>;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Square and row-major.
struct Matrix {
  explicit Matrix(std::size_t rows) : size(rows), values(rows * rows) {}
  double& operator()(std::size_t row, std::size_t column) { return values[row * size + column]; }
  double operator()(std::size_t row, std::size_t column) const { return values[row * size + column]; }

  std::size_t size;
  Vector values;
};

Vector operator*(const Matrix& a, const Vector& x) {
  Vector product(a.size);
  for (std::size_t row = 0; row < a.size; ++row)
    product[row] = dot(std::span(a.values).subspan(row * a.size, a.size), x);
  return product;
}

/// sum + a * b. It skips the zeros of `a`, which are half the entries of a cascade's state matrix.
Matrix multiply_add(const Matrix& a, const Matrix& b, Matrix sum) {
  for (std::size_t row = 0; row < a.size; ++row) {
    for (std::size_t inner = 0; inner < a.size; ++inner) {
      const double factor = a(row, inner);
      if (factor == 0) continue;
      for (std::size_t column = 0; column < a.size; ++column) sum(row, column) += factor * b(inner, column);
    }
  }
  return sum;
}

Matrix operator+(Matrix a, const Matrix& b) {
  std::ranges::transform(a.values, b.values, a.values.begin(), std::plus{});
  return a;
}

Matrix transposed(Matrix a) {
  for (std::size_t row = 0; row < a.size; ++row) {
    for (std::size_t column = 0; column < row; ++column) std::swap(a(row, column), a(column, row));
  }
  return a;
}

/// Composes two transition matrices that are stored minus the identity: (I + a)(I + b) - I. Leaving I out
/// keeps the precision of poles near 1.
Matrix chain(const Matrix& a, const Matrix& b) { return multiply_add(a, b, a + b); }

/// The whole cascade as one state-space system. For each frame:
///   y      = dot(output, state) + direct * x      (`direct` is not kept)
///   state += transition * state + input * x
struct StateSpace {
  explicit StateSpace(std::span<const StateVariable> sections)
      : transition(2 * sections.size()), input(transition.size), output(transition.size) {
    double direct = 1;  // With `output`, the signal that enters the next section.
    for (std::size_t band = 0, low = 1; const StateVariable& section : sections) {
      Vector rest = output;
      rest[low] = -1;
      for (std::size_t state = 0; state <= low; ++state) {
        transition(band, state) = section.cross * rest[state];
        transition(low, state) = section.low_rest * rest[state];
        output[state] = section.out_rest * rest[state];
      }
      transition(band, band) += section.band_band;
      transition(low, band) += section.cross;
      output[band] += section.out_band;
      output[low] += section.out_low;
      input[band] = section.cross * direct;
      input[low] = section.low_rest * direct;
      direct *= section.out_rest;
      band += 2;
      low += 2;
    }
  }

  Matrix transition;
  Vector input, output;
};

}  // namespace

std::vector<double> state_transitions(std::span<const StateVariable> sections, std::int64_t frames,
                                      std::size_t count) {
  Matrix power = StateSpace(sections).transition, transition(power.size);
  for (; frames > 0; frames /= 2) {
    if (frames % 2 == 1) transition = chain(transition, power);
    power = chain(power, power);
  }
  std::vector<double> transitions;
  for (; count > 0; --count, transition = chain(transition, transition))
    transitions.insert(transitions.end(), transition.values.begin(), transition.values.end());
  return transitions;
}

std::vector<double> state_responses(std::span<const StateVariable> sections, std::size_t frames) {
  auto [transition, state, output] = StateSpace(sections);
  std::vector<double> responses(frames * transition.size);
  for (std::size_t frame = frames; frame-- > 0;) {
    std::ranges::copy(state, &responses[frame * transition.size]);
    std::ranges::transform(state, transition * state, state.begin(), std::plus{});
  }
  return responses;
}

// An input of peak 1 that ended n frames ago changes the output by at most the sum of |h[k]| over k >= n,
// where h is the impulse response. That sum is cut into stretches, and each is bounded by
// sqrt(length * energy) (Cauchy-Schwarz). The stretches double in length as k grows, so the work is
// logarithmic in the time constant.
std::int64_t decay_frames(std::span<const StateVariable> sections, double fraction) {
  constexpr std::int64_t max_frames = std::int64_t{1} << 40;
  constexpr int stretches_per_length = 64;
  auto [transition, state, output] = StateSpace(sections);
  Matrix energy(transition.size);  // state' * energy * state is the sum of h^2 over the next stretch.
  for (std::size_t row = 0; row < transition.size; ++row) {
    for (std::size_t column = 0; column < transition.size; ++column)
      energy(row, column) = output[row] * output[column];
  }

  struct Stretch {
    std::int64_t end;
    double sum;
  };
  std::vector<Stretch> stretches;
  const auto has_died_out = [](const Vector& x) { return dot(x, x) < 1e-60; };
  for (std::int64_t length = 1, end = 0; !has_died_out(state); length *= 2) {
    if (end >= max_frames) return max_frames;
    for (int count = 0; count < stretches_per_length && !has_died_out(state); ++count) {
      end += length;
      stretches.push_back(
          {end, std::sqrt(static_cast<double>(length) * std::abs(dot(state, energy * state)))});
      std::ranges::transform(state, transition * state, state.begin(), std::plus{});
    }
    // The second half of a doubled stretch adds (I + transition)' * energy * (I + transition).
    const Matrix back = transposed(transition), half = transposed(multiply_add(back, energy, energy));
    energy = multiply_add(back, half, half + energy);
    transition = chain(transition, transition);
  }

  double tail = 0;
  for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
    tail += stretch->sum;
    if (tail >= fraction) return std::min(stretch->end, max_frames);
  }
  return 0;
}

}  // namespace dsp
