// IIR filter as a cascade of second-order sections, as scipy.signal.sosfilt, parallel over channels and over
// time. The sections have the state-variable form of core/design/filter/cascade.h.
//
// A block is cut into spans of `span` frames, and each thread filters one channel of one span. Let A be the
// matrix that advances the state by one frame of zero input. Let entry[0] be the state before the block, and
// entry[i] the final state of span i - 1 when that span starts from a zero state. The filter is linear, so
//
//   state at the start of span i = sum over j of A^(j * span) * entry[i - j]
//
// There are three passes:
//
//   iir_ends    computes the entries from the last `tail` frames of each span. A short tail is multiplied
//               by `responses`, which takes less arithmetic; a long one is filtered.
//   iir_fold    replaces each entry by `terms` terms of that sum, `stride` spans apart (a parallel prefix
//               scan). Only a filter with a long impulse response needs this pass.
//   iir_filter  completes the sum, which gives the true starting state, and filters the span.
//
// A single span needs only the last pass. VARIANT is the number of sections, plus 100 if the states use
// compensated (Kahan) summation, or plus 200 in Chamberlin's form.
#ifndef DSP_KERNELS_IIR_K
#define DSP_KERNELS_IIR_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint iir_ends = 0u, iir_fold = 1u, iir_filter = 2u;
DSP_CONSTANT uint iir_compensated = 100u, iir_chamberlin = 200u;
/// Span lengths are multiples of this. A GPU thread loads this many frames at once, because the serial
/// recursion cannot hide the latency of a load.
DSP_CONSTANT uint iir_run = 16u;
/// The longest tail that `iir_ends` multiplies by `responses`. A longer sum would have more rounding error
/// than filtering has.
DSP_CONSTANT uint iir_weighed = 512u;

/// Grid: per_sample(frames, channels, span).
struct IirArgs {
  FloatsIn x;
  /// May be `x`.
  FloatsOut y;
  /// The six `coefficients_of` each section, then each section's steady-state `low` for a constant
  /// input of 1.
  FloatsIn coefficients;
  /// The transition matrix A^(stride * span) - I, row-major. Subtracting I keeps it accurate when the power
  /// of A is close to the identity.
  FloatsIn transition;
  /// The impulse responses of the states: row n is the state after `iir_weighed` frames, for a unit impulse
  /// at frame n.
  FloatsIn responses;
  /// Shape [rows][channels]. The rows are `band` and `low` of each section, then, if compensated, their
  /// rounding errors.
  FloatsIn state;
  FloatsOut next_state;
  /// Shape [spans][rows][channels]. The rows are `band` and `low` of each section.
  FloatsIn entries;
  FloatsOut next_entries;
  uint frames;
  uint channels;
  uint span;
  /// How many frames at the end of a span affect its final state; earlier ones have decayed. A multiple of
  /// `iir_run`.
  uint tail;
  uint variant;
  uint pass;
  uint terms;
  uint stride;
  /// Ignore `state`, and start as if the first frame had always been the input.
  uint starts_steady;
  /// Run from the last frame to the first.
  uint backwards;
};

DSP_FUNCTION bool weighs_ends(IirArgs of) {
  return of.pass == iir_ends && of.tail <= iir_weighed && of.variant / iir_compensated != 1u;
}

#ifndef DEVICE_CODE
/// Bounds the kernel's loop, which some drivers limit, and the time for which one launch holds a GPU.
inline constexpr std::size_t iir_max_gpu_span = 65536;

struct IirPlan {
  /// The number of spans to aim for, and the limits on their length in frames.
  std::size_t spans, min_span, max_span;
};

/// Cutting time into spans adds a pass, so it pays only where the channels alone leave most lanes idle.
/// Compensated filters get longer spans: the state is rounded without compensation at each boundary between
/// spans, and a filter with poles near 1 tolerates that only rarely.
inline IirPlan iir_plan(std::size_t channels, bool is_compensated, const DeviceLimits& device) {
  const std::size_t spans = device.busy_lanes / channels;
  return {spans < 3 ? 1 : spans, is_compensated ? 2048U : 64U, device.is_gpu ? iir_max_gpu_span : SIZE_MAX};
}
#endif
DSP_KERNEL(iir, IirArgs, 128)

#ifdef DEVICE_CODE
#define SECTIONS (uint(VARIANT) % iir_compensated)
#define STATES (2u * SECTIONS)
#define COMPENSATED (uint(VARIANT) / iir_compensated == 1u)

// `DeviceLimits::busy_lanes` assumes five groups on each multiprocessor. The longest cascades need too many
// registers for that, and get three.
LOADING_MAIN(IirArgs, 128, (VARIANT % 100 == 8 || VARIANT == 104 ? 3 : 5)) {
  uint channel = GLOBAL_ID % a.channels, span = GLOBAL_ID / a.channels,
       spans = (a.frames + a.span - 1u) / a.span;
  if (span >= spans) return;
  // Unsigned arithmetic wraps, so a step backwards is a large step forwards.
  uint origin = a.backwards != 0u ? (a.frames - 1u) * a.channels + channel : channel;
  uint step = a.backwards != 0u ? 0u - a.channels : a.channels;

  float state[STATES], errors[STATES];
  UNROLL for (uint i = 0u; i < STATES; ++i) state[i] = 0.0f;
  UNROLL for (uint k = 0u; k < STATES; ++k) errors[k] = 0.0f;

  if (span == 0u && a.pass != iir_fold && (a.pass == iir_ends || spans == 1u)) {
    if (a.starts_steady != 0u) {
      float input_level = get(a.x, origin);
      UNROLL for (uint k = 0u; k < SECTIONS; ++k) state[2u * k + 1u] =
          input_level * get(a.coefficients, 6u * SECTIONS + k);
    } else {
      UNROLL for (uint i = 0u; i < STATES; ++i) state[i] = get(a.state, i * a.channels + channel);
      if (COMPENSATED && spans == 1u) {
        UNROLL for (uint k = 0u; k < STATES; ++k) errors[k] =
            get(a.state, (STATES + k) * a.channels + channel);
      }
    }
    if (a.pass == iir_ends) {
      UNROLL for (uint i = 0u; i < STATES; ++i) {
        put(a.next_entries, i * a.channels + channel, state[i]);
        state[i] = 0.0f;
      }
    }
  } else if (a.pass != iir_ends) {
    // Sums the entries by Horner's rule, oldest first. A section's state does not depend on later sections,
    // so updating the rows from last to first works in place.
    for (uint term = min(a.terms, span / a.stride + 1u); term-- > 0u;) {
      uint entry = (span - term * a.stride) * STATES * a.channels + channel;
      UNROLL for (uint back = 0u; back < SECTIONS; ++back) {
        uint row = STATES - 2u - 2u * back;
        float band = get(a.entries, entry + row * a.channels),
              low = get(a.entries, entry + (row + 1u) * a.channels);
        UNROLL for (uint i = 0u; i < STATES; ++i) {
          if (i < row + 2u) {
            band += get(a.transition, row * STATES + i) * state[i];
            low += get(a.transition, (row + 1u) * STATES + i) * state[i];
          }
        }
        PRECISE float next_band = state[row] + band, next_low = state[row + 1u] + low;
        state[row] = next_band;
        state[row + 1u] = next_low;
      }
    }
  }
  if (a.pass == iir_ends && span == spans - 1u) return;

  uint end = min((span + 1u) * a.span, a.frames), frame = a.pass == iir_ends ? end - a.tail : span * a.span;
  // With fewer than 8 channels the input loads are scattered, and leave the cache no bandwidth for
  // `responses`, so the tail is filtered instead. Chamberlin's form is no slower than those loads.
  if (uint(VARIANT) < iir_compensated && weighs_ends(a) && a.channels >= 8u) {
    for (; frame < end; frame += iir_run) {
      float values[iir_run];
      UNROLL for (uint n = 0u; n < iir_run; ++n) values[n] = get(a.x, origin + (frame + n) * step);
      FloatsIn responses = sub(a.responses, (iir_weighed + frame - end) * STATES, iir_run * STATES);
      UNROLL for (uint i = 0u; i < iir_run * STATES; i += 4u) {
        Quad by = get4(responses, i / 4u);
        state[i % STATES] += by.x * values[i / STATES];
        state[(i + 1u) % STATES] += by.y * values[(i + 1u) / STATES];
        state[(i + 2u) % STATES] += by.z * values[(i + 2u) / STATES];
        state[(i + 3u) % STATES] += by.w * values[(i + 3u) / STATES];
      }
    }
  } else if (a.pass != iir_fold) {
    float c[6u * SECTIONS];
    UNROLL for (uint i = 0u; i < 6u * SECTIONS; ++i) c[i] = get(a.coefficients, i);
#if VARIANT > 200
#define ADVANCE_ONE_FRAME(value)                                                                    \
  UNROLL for (uint k = 0u; k < SECTIONS; ++k) {                                                     \
    float band = state[2u * k];                                                                     \
    PRECISE float rest = value - state[2u * k + 1u];                                                \
    PRECISE float high = fma(-c[6u * k], band, rest);                                               \
    PRECISE float low = fma(c[6u * k + 1u], band, state[2u * k + 1u]);                              \
    PRECISE float result = fma(c[6u * k + 5u], low, k == 0u ? fma(c[3], high, c[4] * band) : high); \
    PRECISE float next_band = fma(c[6u * k + 1u], high, band);                                      \
    state[2u * k] = next_band;                                                                      \
    state[2u * k + 1u] = low;                                                                       \
    value = result;                                                                                 \
  }
#else
#define ADVANCE_ONE_FRAME(value)                                                                           \
  UNROLL for (uint k = 0u; k < SECTIONS; ++k) {                                                            \
    float band = state[2u * k], low = state[2u * k + 1u];                                                  \
    PRECISE float rest = value - low;                                                                      \
    PRECISE float result = fma(c[6u * k + 3u], rest, fma(c[6u * k + 4u], band, c[6u * k + 5u] * low));     \
    UNROLL for (uint i = 0u; i < 2u; ++i) {                                                                \
      float by_rest = c[6u * k + i + 1u], before = state[2u * k + i];                                      \
      PRECISE float rise =                                                                                 \
          fma(c[6u * k + i], band, COMPENSATED ? fma(by_rest, rest, errors[2u * k + i]) : by_rest * rest); \
      PRECISE float after = before + rise;                                                                 \
      PRECISE float lost = rise - (after - before);                                                        \
      state[2u * k + i] = after;                                                                           \
      if (COMPENSATED) errors[2u * k + i] = lost;                                                          \
    }                                                                                                      \
    value = result;                                                                                        \
  }
#endif
    // When two subgroups write to the same 32-byte sector of memory, their stores merge only if they are
    // close in time, so a barrier keeps them in step. Groups with part of the last span skip it: that span
    // may be short, and its threads would not reach every barrier.
    bool keeps_step =
        a.channels % 8u != 0u && a.channels > SUBGROUP && (GROUP_ID * 128u + 127u) / a.channels + 1u < spans;
    // The next run loads while this one is filtered.
    float coming[iir_run];
    UNROLL for (uint n = 0u; n < iir_run; ++n) coming[n] =
        frame + iir_run <= end ? get(a.x, origin + (frame + n) * step) : 0.0f;
    for (; frame + iir_run <= end; frame += iir_run) {
      float values[iir_run];
      UNROLL for (uint n = 0u; n < iir_run; ++n) values[n] = coming[n];
      if (frame + 2u * iir_run <= end) {
        UNROLL for (uint n = 0u; n < iir_run; ++n) coming[n] =
            get(a.x, origin + (frame + iir_run + n) * step);
      }
      UNROLL for (uint n = 0u; n < iir_run; ++n) { ADVANCE_ONE_FRAME(values[n]) }
      if (a.pass == iir_filter) {
        if (keeps_step) keep_step();
        UNROLL for (uint n = 0u; n < iir_run; ++n) put(a.y, origin + (frame + n) * step, values[n]);
      }
    }
    for (; frame < end; ++frame) {
      float value = get(a.x, origin + frame * step);
      ADVANCE_ONE_FRAME(value)
      put(a.y, origin + frame * step, value);
    }
  }

  if (a.pass != iir_filter) {
    uint entry = (a.pass == iir_ends ? span + 1u : span) * STATES * a.channels + channel;
    UNROLL for (uint i = 0u; i < STATES; ++i) put(a.next_entries, entry + i * a.channels, state[i]);
  } else if (span == spans - 1u) {
    UNROLL for (uint i = 0u; i < STATES; ++i) put(a.next_state, i * a.channels + channel, state[i]);
    if (COMPENSATED) {
      UNROLL for (uint k = 0u; k < STATES; ++k)
          put(a.next_state, (STATES + k) * a.channels + channel, errors[k]);
    }
  }
}
#endif
#endif