// The GLSL definitions of the macros and types that `portable.h` describes. Arguments are push constants, and
// slices are buffer device addresses.
// clang-format off
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_spirv_intrinsics : require

// SignedZeroInfNanPreserve for 32-bit floats: SPIR-V's capability 4466 and execution mode 4461. Without it a
// driver may assume that no value is infinite or NaN, but medians pad with infinity and others test for NaN.
spirv_execution_mode(capabilities = [4466], 4461, 32);

#define DEVICE_CODE
#define DSP_CONSTANT const
#define FUNCTION
#define UNROLL [[unroll]]
// Without `precise`, a driver may optimise the compensation out of a Kahan sum.
#define PRECISE precise

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SUBGROUP = 32u;

#define LANE gl_SubgroupInvocationID
#define LOCAL_ID gl_LocalInvocationID.x
#define GROUP_SIZE gl_WorkGroupSize.x
#define GROUP_ID (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define SUBGROUP_IN_GROUP gl_SubgroupID
#define SHARED(T, name, count) const uint name##_size = count; shared T name[count]

layout(buffer_reference, scalar, buffer_reference_align = 4) buffer float_array { float at[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer uint_array { uint at[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer element { uint unused; };
#define ADVANCE(T, array, count) T##_array(element(array) + (count))

#ifdef DSP_CHECKED_KERNELS
uint_array out_of_range;

#define MAIN(Arguments) \
  layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Checked { uint flag; Arguments arguments; }; \
  layout(push_constant, scalar) uniform Push { Checked all; }; \
  Arguments a; \
  void body(); \
  void main() { out_of_range = uint_array(all); a = all.arguments; body(); } \
  void body()

bool within(uint index, uint size) {
  if (index >= size) out_of_range.at[0] = 1u;
  return index < size;
}

#define SLICE(Name, T, per_index) \
  struct Name { T##_array data; uint size; uint size_high; }; \
  bool holds(Name slice, uint index) { return within(index, (slice.size + per_index - 1u) / per_index); } \
  Name sub(Name slice, uint first, uint count) { \
    uint start = min(first, slice.size); \
    return Name(ADVANCE(T, slice.data, start), min(count, slice.size - start), 0u); \
  }
#else
#define MAIN(Arguments) layout(push_constant, scalar) uniform Push { Arguments a; }; void main()

#define SLICE(Name, T, per_index) \
  struct Name { T##_array data; }; \
  bool holds(Name slice, uint index) { return true; } \
  Name sub(Name slice, uint first, uint count) { return Name(ADVANCE(T, slice.data, first)); }
#endif

#define READABLE(Name, T, per_index) \
  SLICE(Name, T, per_index) \
  T get(Name slice, uint index) { return holds(slice, index) ? slice.data.at[index] : T(0); }
#define WRITABLE(Name, T, per_index) \
  READABLE(Name, T, per_index) \
  void put(Name slice, uint index, T value) { if (holds(slice, index)) slice.data.at[index] = value; }

READABLE(FloatsIn, float, 1u)
WRITABLE(FloatsOut, float, 1u)
READABLE(WordsIn, uint, 1u)
WRITABLE(WordsOut, uint, 1u)
READABLE(BytesIn, uint, 4u)
WRITABLE(BytesOut, uint, 4u)

uint atomic_add(WordsOut slice, uint index, uint value) {
  return holds(slice, index) ? atomicAdd(slice.data.at[index], value) : 0u;
}

// Four floats in one access; the index counts groups of four. The slice must be aligned to 16 bytes.
#define Quad vec4
#define quad_of vec4
layout(buffer_reference, std430, buffer_reference_align = 16) buffer quad_array { Quad at[]; };
Quad get4(FloatsIn slice, uint quad) {
  return holds(slice, 4u * quad + 3u) ? quad_array(slice.data).at[quad] : Quad(0);
}
void put4(FloatsOut slice, uint quad, Quad value) {
  if (holds(slice, 4u * quad + 3u)) quad_array(slice.data).at[quad] = value;
}

// In CUDA this is a barrier that only improves speed. Here it is empty, because lavapipe (Mesa's software
// Vulkan driver) goes wrong with a barrier in that place.
void keep_step() {}

#define bits_of floatBitsToUint
#define float_of uintBitsToFloat
#define round_even roundEven
#define rough_quotient(above, below) ((above) / (below))
#define lowest_bit(bits) uint(findLSB(bits))

// Subgroup reductions use shuffles, not subgroupAdd and the like, which NVIDIA's driver 580 gets wrong for
// integers inside a loop. Shuffles also fix the order of a sum, which Vulkan otherwise leaves open.
#define SUBGROUP_REDUCE(T, name, combine) \
  T name(T p) { \
    UNROLL for (uint distance = SUBGROUP / 2u; distance > 0u; distance /= 2u) { \
      T q = subgroupShuffleXor(p, distance); \
      p = combine; \
    } \
    return p; \
  }
SUBGROUP_REDUCE(float, subgroup_sum, p + q)
SUBGROUP_REDUCE(uint, subgroup_sum, p + q)
SUBGROUP_REDUCE(uint, subgroup_min, min(p, q))
SUBGROUP_REDUCE(uint, subgroup_max, max(p, q))
// clang-format on
