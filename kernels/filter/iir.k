// A cascade of second-order sections in state-variable form, exact and yet parallel in time.
//
// The frames are cut into spans, and a worker owns one channel of one span. The filter is linear, so the
// state at the start of span i is the sum over j of A^(j * span) * entry[i - j], where entry 0 is the state
// before the block and entry i is what span i - 1 leaves behind when it starts from rest. There are three
// passes:
//
//   iir_ends    finds the entries from each span's `tail`: as weighted sums if that is short, which takes a
//               fifth of the arithmetic, and else by filtering.
//   iir_fold    sums `terms` entries, `stride` apart, into each. Only a filter with a long memory needs it.
//   iir_filter  sums likewise, which gives the true state, and filters its span.
//
// A single span needs only the last. VARIANT is the number of sections, plus 100 if the states carry their
// rounding errors.
#ifndef DSP_KERNELS_IIR_K
#define DSP_KERNELS_IIR_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint iir_ends = 0u, iir_fold = 1u, iir_filter = 2u;
DSP_CONSTANT uint iir_compensated = 100u;
/// Spans are multiples of this. A GPU loads that many frames at once, since the recursion hides no latency.
DSP_CONSTANT uint iir_run = 16u;
/// The most frames that a weighted sum takes. A longer one would round worse than filtering does.
DSP_CONSTANT uint iir_weighed = 512u;

/// Grid: per_sample(frames, channels, span).
struct IirArgs {
  FloatsIn x;
  /// May be `x`.
  FloatsOut y;
  /// For each section the six numbers of a `StateVariable`, then for each the steady `low` of an input of 1.
  FloatsIn coefficients;
  /// A^(stride * span) - I, row-major. As an increment it stays accurate when it is close to the identity.
  FloatsIn transition;
  /// For each of `iir_weighed` frames, the state that an input of 1 there leaves after the last.
  FloatsIn responses;
  /// Rows of `channels`: band and low of each section, then, if compensated, their rounding errors.
  FloatsIn state;
  FloatsOut next_state;
  /// For each span, rows of `channels`: band and low of each section.
  FloatsIn entries;
  FloatsOut next_entries;
  uint frames;
  uint channels;
  uint span;
  /// The last frames of a span, which alone matter to the state after it. A multiple of `iir_run`.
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
  return of.pass == iir_ends && of.tail <= iir_weighed && of.variant < iir_compensated;
}

#ifndef DEVICE_CODE
/// Bounds the kernel's loop, which some drivers limit, and the time for which one launch holds a GPU.
inline constexpr std::size_t iir_max_gpu_span = 65536;

struct IirPlan {
  /// Into how many spans time is cut, and the limits on their length in frames.
  std::size_t spans, min_span, max_span;
};

/// Cutting time into spans adds a pass, so it pays only where the channels alone leave most lanes idle.
/// Between spans a state is rounded without compensation, which a slow filter can bear only now and then.
inline IirPlan iir_plan(std::size_t channels, bool is_compensated, const DeviceLimits& device) {
  const std::size_t spans = device.busy_lanes / channels;
  return {spans < 3 ? 1 : spans, is_compensated ? 2048U : 64U, device.is_gpu ? iir_max_gpu_span : SIZE_MAX};
}
#endif
DSP_KERNEL(iir, IirArgs, 128)

#ifdef DEVICE_CODE
#define SECTIONS (uint(VARIANT) % iir_compensated)
#define STATES (2u * SECTIONS)
#define COMPENSATED (uint(VARIANT) > iir_compensated)

// `busy_lanes` counts on five groups a multiprocessor, which the longest cascades have no room for.
LOADING_MAIN(IirArgs, 128, (VARIANT == 8 || VARIANT == 104 ? 3 : 5)) {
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
    // Horner's rule, from the oldest term on. A section does not depend on later ones, so going from the last
    // row to the first can work in place.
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
  // With few channels the scattered inputs leave the cache no time for the weights.
  if (!COMPENSATED && weighs_ends(a) && a.channels >= 8u) {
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
    // Where planes share a sector of memory, their stores merge only if they come together. The last span may
    // be short, and could not keep step.
    bool keeps_step =
        a.channels % 8u != 0u && a.channels > SUBGROUP && (GROUP_ID * 128u + 127u) / a.channels + 1u < spans;
    for (; frame + iir_run <= end; frame += iir_run) {
      float values[iir_run];
      UNROLL for (uint n = 0u; n < iir_run; ++n) values[n] = get(a.x, origin + (frame + n) * step);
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
