// The words of `tests.h` in GLSL. With fences the data is coherent; without, the atomics make it available and visible.

#pragma use_vulkan_memory_model
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

#if FENCES
#define SHARING COHERENT
#define ACQUIRE gl_SemanticsAcquire
#define RELEASE gl_SemanticsRelease
#define ACQUIRE_RELEASE gl_SemanticsAcquireRelease
#else
#define SHARING nonprivate
#define ACQUIRE (gl_SemanticsAcquire | gl_SemanticsMakeVisible)
#define RELEASE (gl_SemanticsRelease | gl_SemanticsMakeAvailable)
#define ACQUIRE_RELEASE (gl_SemanticsAcquireRelease | gl_SemanticsMakeVisible | gl_SemanticsMakeAvailable)
#endif
#define RELAXED gl_SemanticsRelaxed

layout(local_size_x = GROUP_SIZE) in;
layout(buffer_reference, buffer_reference_align = 16) buffer Cells {
    uvec4 results[AGENTS];
    SHARING uint64_t data[2 * AGENTS];
    uint flags[AGENTS];
};
layout(push_constant) uniform Arguments { Cells cells; };

#define WIDE_TYPE uint64_t
#define WIDE(value) uint64_t(value)
#define PARAMETERS
#define ARGUMENTS

#if LOCAL_DATA
shared uint64_t local_data[2 * AGENTS];
#define DATA(index) local_data[index]
#else
#define DATA(index) cells.data[index]
#endif
#if LOCAL_FLAGS
shared uint local_flags[AGENTS];
#define FLAG(index) local_flags[index]
#else
#define FLAG(index) cells.flags[index]
#endif

#define ORDER(order) (order == RELAXED ? 0 : gl_StorageSemanticsBuffer | gl_StorageSemanticsShared), order
#define LOAD(cell, order) atomicLoad(cell, SCOPE, ORDER(order))
#define STORE(cell, value, order) atomicStore(cell, value, SCOPE, ORDER(order))
#define ADD(cell, value, order) atomicAdd(cell, value, SCOPE, ORDER(order))
#define TAKE(cell, order) (atomicCompSwap(cell, 0u, 1u, SCOPE, ORDER(order), ORDER(RELAXED)) == 0u)
#define FENCE(order) memoryBarrier(SCOPE, ORDER(order))
#define CONVERGE() controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, 0, 0)
#define MEET() controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, ORDER(ACQUIRE_RELEASE))
#define REPORT(wide, word) cells.results[me] = uvec4(unpackUint2x32(wide), word, 1u)

void enter(uint group, uint item);

void main() {
    enter(gl_WorkGroupID.x, gl_LocalInvocationID.x);
#if LOCAL_FLAGS
    // Mesa 26.1 removes a store to shared memory that no barrier follows, even an atomic one.
    memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
#endif
}
