// The words of `tests.h` in C, which clang turns into LLVM's atomics and fences.

typedef unsigned uint;
typedef uint Result __attribute__((ext_vector_type(4)));
typedef struct { Result results[AGENTS]; unsigned long data[2 * AGENTS]; uint flags[AGENTS]; } Cells;
#define IN(space) __attribute__((address_space(space)))
static IN(3) __attribute__((loader_uninitialized)) unsigned long local_data[2 * AGENTS];
static IN(3) __attribute__((loader_uninitialized)) uint local_flags[AGENTS];

#define WIDE_TYPE unsigned long
#define WIDE(value) ((unsigned long)(value))
#define PARAMETERS IN(1) Cells *cells,
#define ARGUMENTS cells,
#define RELAXED __ATOMIC_RELAXED
#define ACQUIRE __ATOMIC_ACQUIRE
#define RELEASE __ATOMIC_RELEASE
#define ACQUIRE_RELEASE __ATOMIC_ACQ_REL
#define SEQUENTIAL __ATOMIC_SEQ_CST

#if LOCAL_DATA
#define DATA(index) local_data[index]
#else
#define DATA(index) cells->data[index]
#endif
#if LOCAL_FLAGS
#define FLAG(index) local_flags[index]
#else
#define FLAG(index) cells->flags[index]
#endif

#define LOAD(cell, order) __scoped_atomic_load_n(&cell, order, SCOPE)
#define STORE(cell, value, order) __scoped_atomic_store_n(&cell, value, order, SCOPE)
#define ADD(cell, value, order) __scoped_atomic_fetch_add(&cell, value, order, SCOPE)
#define TAKE(cell, order) __scoped_atomic_compare_exchange_n(&cell, &(uint){0}, 1, 0, order, order, SCOPE)
#define FENCE(order) __scoped_atomic_thread_fence(order, SCOPE)
#define CONVERGE() __builtin_amdgcn_wave_barrier()
#define MEET() \
    __builtin_amdgcn_fence(RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(ACQUIRE, "workgroup")
#define REPORT(wide, word) { unsigned long both = wide; cells->results[me] = (Result){both, both >> 32, word, 1}; }

static inline __attribute__((always_inline)) void act(PARAMETERS uint me);
static inline __attribute__((always_inline)) void enter(PARAMETERS uint group, uint item);

__attribute__((amdgpu_kernel, visibility("protected"))) void litmus(IN(1) Cells *cells) {
    enter(cells, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workitem_id_x());
}
