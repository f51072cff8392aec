// Comes before each C++ program. A program defines `work`, and has two halves that call one another.
// Without PART it is compiled whole; without HIP it prints its results.

#ifndef PART
#define FIRST 1
#define SECOND 1
#else
#define FIRST (PART == 0)
#define SECOND (PART == 1)
#endif

using u32 = unsigned;
using u64 = unsigned long long;

#ifdef __HIP__
#define DEVICE __attribute__((device))
#else
#define DEVICE
#include <cstdio>
#endif
#define APART DEVICE __attribute__((noinline))

DEVICE inline void *operator new(__SIZE_TYPE__, char *place) { return place; }

// Fills WORDS results.
DEVICE void work(u32 id, u32 *out);

#if defined(__HIP__) && FIRST
extern "C" DEVICE void __cxa_pure_virtual() { __builtin_trap(); }

extern "C" __attribute__((global)) void k(u32 *out) {
    u32 id = __builtin_amdgcn_workitem_id_x();
    work(id, out + WORDS * id);
}
#elif !defined(__HIP__)
int main() {
    for (u32 id = 0; id < ITEMS; id++) {
        u32 out[WORDS];
        work(id, out);
        fwrite(out, sizeof out, 1, stdout);
    }
}
#endif
