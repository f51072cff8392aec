// What HIP programs ask of their runtime. `mod.rs` explains the comments before each kernel.

#include <hip/hip_runtime.h>

#include <cassert>

extern "C" __device__ void __ockl_grid_sync();
extern "C" __device__ int __ockl_grid_is_valid();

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

struct Node {
    int value;
    Node *next;
};

KERNEL(allocate_lists) {
    Node *list = nullptr;
    for (int i = 1; i <= 1 + id() % 3; i++) list = new Node{i, list};
    int sum = 0, count = 0;
    for (Node *next; list; list = next, count++) {
        sum += list->value, next = list->next;
        delete list;
    }
    out[id()] = count == 1 + id() % 3 && sum == count * (count + 1) / 2;
}

// Blocks of many sizes, the largest beyond what a slab holds, which other waves then read and free.
KERNEL(allocate_and_share) {
    __shared__ int *blocks[96];
    auto length = [](int lane) { return lane % 8 == 0 ? 1000 + lane : 1 + lane % 4 * 30; };
    int *own = blocks[threadIdx.x] = (int *)malloc(4 * length(threadIdx.x));
    own[0] = own[length(threadIdx.x) - 1] = threadIdx.x;
    __syncthreads();
    int other = 95 - threadIdx.x;
    out[id()] = blocks[other][0] == other && blocks[other][length(other) - 1] == other;
    free(blocks[other]);
}

KERNEL(allocate_too_much) {
    void *volatile block = malloc(size_t(1) << 40);
    out[id()] = block == nullptr;
    free(block);
}

__device__ int ring[2][288];

KERNEL(synchronize_grid) {
    ring[0][id()] = id();
    for (int round = 0; round < 3; round++) {
        __ockl_grid_sync();
        ring[~round & 1][id()] = ring[round & 1][(id() + 100) % all()] + 1;
    }
    out[id()] = __ockl_grid_is_valid() && ring[1][id()] == (id() + 300) % all() + 3;
}
