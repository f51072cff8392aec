// The heap, and the barrier of a grid. This text follows `prints.hip`.

extern "C" __device__ void __ockl_grid_sync();
extern "C" __device__ int __ockl_grid_is_valid();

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
