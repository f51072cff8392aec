// HIP's printf and assert. `mod.rs` explains the comments before each kernel.

#include <hip/hip_runtime.h>

#include <cassert>

#define KERNEL(name) extern "C" __global__ void name(int *out)

static __device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }
static __device__ int all() { return gridDim.x * blockDim.x; }

// prints: 0 is even: 0.00
// prints: 101 is odd: 50.50
// prints: 202 is even: 101.00
KERNEL(print_from_some_lanes) {
    if (id() % 101 == 0) printf("%d is %s: %.2f\n", id(), id() % 2 ? "odd" : "even", id() * 0.5f);
    out[id()] = 1;
}

// prints: 1 2 3 4 5 6 7 8 9 10 a string that is too long for one packet, which has room for 56 bytes|11
// prints: built at run time: 7
// prints: no arguments
KERNEL(print_long_messages) {
    if (id() == 5)
        printf("%d %d %d %d %d %d %d %d %d %ld %s|%d\n", 1, 2, 3, 4, id(), 6, 7, 8, 9, 10L,
               "a string that is too long for one packet, which has room for 56 bytes", 11);
    char format[] = "built at run time: %?\n";
    format[20] = 'd' + id() - 7;
    if (id() == 7) printf(format, id());
    if (id() == 200) printf("no arguments\n");
    out[id()] = 1;
}

// lines: 288
KERNEL(print_from_all_lanes) {
    printf("%d:%s\n", id(), "abcdefghijklmnopqrstuvwxyz" + id() % 27);
    out[id()] = 1;
}

KERNEL(assert_that_holds) {
    assert(id() < all());
    out[id()] = 1;
}

// prints: before
// fails: Device-side assertion `id() != 137' failed.
KERNEL(assert_that_fails) {
    if (id() == 137) printf("before\n");
    assert(id() != 137);
}
