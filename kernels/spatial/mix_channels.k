// Multiplies each frame by a dense or sparse matrix: y = W x + constants.
//
// The outputs are grouped into panels of 16. Each panel has a list of the inputs that any of its outputs
// uses, with 16 weights for each input. Neighbouring outputs share most of their inputs, so a spatially local
// matrix stores few zeros, and a dense matrix none.
//
// Variant 0 is for sparse matrices. Variant 1 is for dense ones: all panels have the same list, and a group
// computes four panels together. Variant 2 is like 1, but uses tensor cores in TF32 where CUDA has them.
#ifndef DSP_KERNELS_MIX_CHANNELS_K
#define DSP_KERNELS_MIX_CHANNELS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint mix_panel = 16u;
/// On a GPU, a panel's list is padded to a multiple of one of these, with weights of 0.
DSP_CONSTANT uint mix_step = 8u, mix_dense_step = 16u;
DSP_CONSTANT uint mix_frames = 256u;
DSP_CONSTANT uint mix_dense_frames = 128u, mix_dense_panels = 4u;

/// Grid: group_per_tile(frames, outputs, run, together * mix_panel).
struct MixArgs {
  FloatsIn x;
  /// Aligned to 16 bytes.
  FloatsOut y;
  /// Where each panel's list starts in `sources`, and where the last one ends.
  WordsIn starts;
  WordsIn sources;
  /// If `together` is 2: for each pair of panels, how many inputs both end the first list and start the
  /// second.
  WordsIn overlaps;
  /// `mix_panel` weights for each entry of `sources`.
  FloatsIn weights;
  /// The constant added to each output. Like the lists, this array is padded to the end of the last tile.
  FloatsIn constants;
  uint frames;
  uint inputs;
  uint outputs;
  /// How many consecutive panels are computed together: 1, `mix_dense_panels` with one list, or on a CPU
  /// also 2.
  uint together;
  /// The frames of a tile. On a GPU it is `mix_frames`, or `mix_dense_frames` for a dense matrix.
  uint run;
};

#ifndef DEVICE_CODE
struct MixPlan {
  /// The frames of a tile.
  uint run;
  /// Lists are padded to a multiple of this.
  uint step;
  /// Whether two neighbouring panels of a sparse matrix gain by loading the inputs that both use only once.
  bool pairs_panels = false;
};

/// On a CPU, tiles are short so that the threads divide the frames as they do in other stages. Where a panel
/// is a single vector, loading the inputs is the bottleneck, so pairs of panels share those loads.
inline MixPlan mix_plan(bool is_dense, const DeviceLimits& device) {
  if (device.is_gpu)
    return is_dense ? MixPlan{mix_dense_frames, mix_dense_step} : MixPlan{mix_frames, mix_step};
  return {16, 1, device.subgroup == mix_panel};
}
#endif
DSP_KERNEL(mix_channels, MixArgs, 128)

#define QUAD_AT(values, i) quad_of(values[i], values[(i) + 1u], values[(i) + 2u], values[(i) + 3u])

#if defined(DEVICE_CODE) && VARIANT == 0
// A thread computes 4 outputs for 8 frames: two sets of four frames, half a tile apart. The inputs are
// transposed into shared memory, 2 * `mix_step` entries of the list at a time, and the next ones load
// meanwhile. Reading shared memory is the bottleneck.
#define ENTRIES (2u * mix_step)
#define PITCH (mix_frames + 4u)
#define FRAME_OF(n, down) ((n) / 4u * 128u + (down) * 4u + (n) % 4u)
SHARED(float, samples, ENTRIES* PITCH);
SHARED(float, factors, ENTRIES* mix_panel);

// Loads the inputs and the weights from that entry on, and the source that follows.
#define FETCH(entry)                                                                        \
  UNROLL for (uint n = 0u; n < 2u; ++n) weights[n] =                                        \
      get(a.weights, min((entry) * mix_panel + n * 128u + LOCAL_ID, end * mix_panel - 1u)); \
  UNROLL for (uint n = 0u; n < 32u; ++n) loaded[n] =                                        \
      get(a.x, min(row + source + 8u * n * a.inputs, last_row + source));                   \
  source = get(a.sources, min((entry) + ENTRIES + own, end - 1u));

LOADING_MAIN(MixArgs, 128, 4) {
  uint panels = (a.outputs + mix_panel - 1u) / mix_panel;
  uint panel = GROUP_ID % panels, first_frame = GROUP_ID / panels * mix_frames;
  if (first_frame >= a.frames) return;
  uint across = LOCAL_ID % 4u * 4u, down = LOCAL_ID / 4u, column = panel * mix_panel + across;
  // To fetch inputs and to store single outputs, 16 neighbouring threads share a frame.
  uint own = LOCAL_ID % 16u, own_frame = LOCAL_ID / 16u;

  float sums[32];
  UNROLL for (uint i = 0u; i < 32u; ++i) sums[i] = get(a.constants, column + i % 4u);
  uint start = get(a.starts, panel), end = get(a.starts, panel + 1u), source = 0u;
  uint row = (first_frame + own_frame) * a.inputs, last_row = (a.frames - 1u) * a.inputs;
  float loaded[32], weights[2];
  if (start < end) {
    source = get(a.sources, min(start + own, end - 1u));
    FETCH(start)
  }
  for (uint entry = start; entry < end; entry += ENTRIES) {
    barrier();
    UNROLL for (uint n = 0u; n < 32u; ++n) {
      SHARED_PUT(samples, own * PITCH + n * 8u + own_frame, loaded[n]);
    }
    UNROLL for (uint n = 0u; n < 2u; ++n) { SHARED_PUT(factors, n * 128u + LOCAL_ID, weights[n]); }
    barrier();
    if (entry + ENTRIES < end) {
      FETCH(entry + ENTRIES)
    }
    UNROLL for (uint step = 0u; step < ENTRIES; step += mix_step) {
      if (entry + step < end) {
        UNROLL for (uint k = 0u; k < mix_step; ++k) {
          float by[4];
          UNROLL for (uint i = 0u; i < 4u; ++i) by[i] =
              SHARED_GET(factors, (step + k) * mix_panel + across + i);
          UNROLL for (uint n = 0u; n < 8u; ++n) {
            float value = SHARED_GET(samples, (step + k) * PITCH + FRAME_OF(n, down));
            UNROLL for (uint i = 0u; i < 4u; ++i) sums[4u * n + i] += by[i] * value;
          }
        }
      }
    }
  }

  if (a.outputs % 4u == 0u) {
    UNROLL for (uint n = 0u; n < 8u; ++n) {
      uint frame = first_frame + FRAME_OF(n, down);
      if (frame < a.frames && column < a.outputs)
        put4(a.y, (frame * a.outputs + column) / 4u, QUAD_AT(sums, 4u * n));
    }
    return;
  }
  barrier();
  UNROLL for (uint i = 0u; i < 32u; ++i) {
    SHARED_PUT(samples, (i / 4u * 32u + down) * mix_panel + across + i % 4u, sums[i]);
  }
  barrier();
  column = panel * mix_panel + own;
  UNROLL for (uint n = 0u; n < 32u; ++n) {
    uint frame = first_frame + FRAME_OF(n / 4u, n % 4u * 8u + own_frame);
    if (frame < a.frames && column < a.outputs)
      put(a.y, frame * a.outputs + column, SHARED_GET(samples, n * 128u + LOCAL_ID));
  }
}
#elif defined(DEVICE_CODE)
// A thread computes 8 outputs for 8 frames. In both dimensions these are two sets of four, half a tile apart.
// Shared memory is double-buffered: `mix_dense_step` entries of the list are fetched while the previous ones
// are used.
#define WIDTH (mix_dense_panels * mix_panel)
#if VARIANT == 2 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
// A subgroup computes 32 frames of all the tile's outputs, in the register layout that mma.sync requires.
#define ON_TENSOR_CORES
#define PITCH (mix_dense_frames + 8u)
#define WEIGHT_PITCH (WIDTH + 8u)
#define FRAME_OF(i) (SUBGROUP_IN_GROUP * 32u + (i) / 32u * 16u + (i) / 2u % 2u * 8u + LANE / 4u)
#define COLUMN_OF(i) ((i) / 4u % 8u * 8u + LANE % 4u * 2u + (i) % 2u)
FUNCTION float to_operand(float value) { return float_of(bits_of(value) + 0x1000u); }
#else
#define PITCH (mix_dense_frames + 4u)
#define WEIGHT_PITCH WIDTH
#define FRAME_OF(i) ((i) / 32u * 64u + down * 4u + (i) / 8u % 4u)
#define COLUMN_OF(i) ((i) / 4u % 2u * 32u + across * 4u + (i) % 4u)
#define to_operand
#endif
SHARED(float, samples, 2u * mix_dense_step * PITCH);
SHARED(float, factors, 2u * mix_dense_step * WEIGHT_PITCH);

// Loads the inputs and the weights of the step at that entry, in two halves, and the sources of the next
// step.
#define FETCH(entry)                                                                               \
  UNROLL for (uint part = 0u; part < 2u; ++part) {                                                 \
    UNROLL for (uint n = 0u; n < 8u; ++n) loaded[8u * part + n] =                                  \
        get(a.x, min(row + n * 16u * a.inputs, last_row) + sources[part]);                         \
    weights[part] = get4(a.weights, first_quad + (min(entry, last_step) + 8u * part) * 4u);        \
    sources[part] = get(a.sources, min((entry) + mix_dense_step, last_step) + across + 8u * part); \
  }
// Stores them in one side of the shared memory.
#define SHARE(side)                                                                                      \
  UNROLL for (uint part = 0u; part < 2u; ++part) {                                                       \
    uint first = (side) + 8u * part, place = (first + own_entry) * WEIGHT_PITCH + own_quad * 4u;         \
    UNROLL for (uint n = 0u; n < 8u; ++n) {                                                              \
      SHARED_PUT(samples, (first + across) * PITCH + n * 16u + down, to_operand(loaded[8u * part + n])); \
    }                                                                                                    \
    SHARED_PUT(factors, place, to_operand(weights[part].x));                                             \
    SHARED_PUT(factors, place + 1u, to_operand(weights[part].y));                                        \
    SHARED_PUT(factors, place + 2u, to_operand(weights[part].z));                                        \
    SHARED_PUT(factors, place + 3u, to_operand(weights[part].w));                                        \
  }                                                                                                      \
  barrier();

LOADING_MAIN(MixArgs, 128, 3) {
  uint tiles = (a.outputs + WIDTH - 1u) / WIDTH;
  uint tile = GROUP_ID % tiles, first_frame = GROUP_ID / tiles * mix_dense_frames;
  if (first_frame >= a.frames) return;
  uint across = LOCAL_ID % 8u, down = LOCAL_ID / 8u, entries = get(a.starts, 1u);

  float sums[64];
  UNROLL for (uint i = 0u; i < 64u; ++i) { sums[i] = get(a.constants, tile * WIDTH + COLUMN_OF(i)); }
  uint row = (first_frame + down) * a.inputs, last_row = (a.frames - 1u) * a.inputs;
  // Of each half step's weights, a thread fetches four: those of one entry, in a quarter of one panel.
  uint own_entry = LOCAL_ID / 16u, own_quad = LOCAL_ID % 16u;
  uint first_quad = ((tile * mix_dense_panels + own_quad / 4u) * entries + own_entry) * 4u + own_quad % 4u;

  float loaded[16];
  Quad weights[2];
  uint sources[2], last_step = entries - mix_dense_step;
  UNROLL for (uint part = 0u; part < 2u; ++part) sources[part] = get(a.sources, across + 8u * part);
  FETCH(0u)
  SHARE(0u)

  // If a step's loads were stored only in the next turn, CUDA's compiler would move them there, and wait for
  // them.
  for (uint entry = 0u; entry < entries; entry += mix_dense_step) {
    uint side = entry & mix_dense_step;
    FETCH(entry + mix_dense_step)
#ifdef ON_TENSOR_CORES
    UNROLL for (uint turn = 0u; turn < 128u; turn += 4u) {
      uint i = turn % 64u, k = side + turn / 64u * 8u + LANE % 4u;
      uint at = k * PITCH + FRAME_OF(i), by = k * WEIGHT_PITCH + i % 32u * 2u + LANE / 4u;
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
          "{%0,%1,%2,%3};"
          : "+f"(sums[i]), "+f"(sums[i + 1u]), "+f"(sums[i + 2u]), "+f"(sums[i + 3u])
          : "r"(bits_of(SHARED_GET(samples, at))), "r"(bits_of(SHARED_GET(samples, at + 8u))),
            "r"(bits_of(SHARED_GET(samples, at + 4u * PITCH))),
            "r"(bits_of(SHARED_GET(samples, at + 4u * PITCH + 8u))), "r"(bits_of(SHARED_GET(factors, by))),
            "r"(bits_of(SHARED_GET(factors, by + 4u * WEIGHT_PITCH))));
    }
#else
    UNROLL for (uint k = 0u; k < mix_dense_step; ++k) {
      float values[8], by[8];
      UNROLL for (uint n = 0u; n < 8u; ++n) {
        values[n] = SHARED_GET(samples, (side + k) * PITCH + n / 4u * 64u + down * 4u + n % 4u);
        by[n] = SHARED_GET(factors, (side + k) * WIDTH + n / 4u * 32u + across * 4u + n % 4u);
      }
      // Going to and fro, each product shares a factor with the one before, which spares a register read.
      UNROLL for (uint turn = 0u; turn < 64u; ++turn) {
        uint i = turn ^ (turn / 8u % 2u * 7u);
        sums[i] += values[i / 8u] * by[i % 8u];
      }
    }
#endif
    SHARE(side ^ mix_dense_step)
  }

  bool stores_fours = a.outputs % 4u == 0u && COLUMN_OF(3u) == COLUMN_OF(0u) + 3u;
  UNROLL for (uint four = 0u; four < 64u; four += 4u) {
    if (stores_fours) {
      uint frame = first_frame + FRAME_OF(four), column = tile * WIDTH + COLUMN_OF(four);
      if (frame < a.frames && column < a.outputs)
        put4(a.y, (frame * a.outputs + column) / 4u, QUAD_AT(sums, four));
    } else {
      UNROLL for (uint n = 0u; n < 4u; ++n) {
        uint i = four + n, frame = first_frame + FRAME_OF(i), column = tile * WIDTH + COLUMN_OF(i);
        if (frame < a.frames && column < a.outputs) put(a.y, frame * a.outputs + column, sums[i]);
      }
    }
  }
}
#endif
#endif
