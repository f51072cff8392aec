// Recursion whose depth differs by lane: direct, mutual, through pointers to callers' variables, and with large frames.

struct Node {
    Node *children[2];
    u32 key;
};

APART u32 fibonacci(u32 n);
APART u32 collatz_even(u64 n, u32 steps);
APART u32 collatz_odd(u64 n, u32 steps);
APART void sort(int *first, int *last);
APART void insert(Node **root, Node *node);
APART double average(u32 depth, float seed);

#if FIRST
APART u32 collatz_even(u64 n, u32 steps) {
    n /= 2;
    return 1 + (n & 1 ? collatz_odd(n, steps) : collatz_even(n, steps));
}

DEVICE static u32 ackermann(u32 m, u32 n) {
    return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

DEVICE static u32 walk(const Node *node, u32 depth) {
    return node ? walk(node->children[0], depth + 1) * 31 + node->key * depth + walk(node->children[1], depth + 1) : 7;
}

DEVICE static u32 divisor(u32 a, u32 b) { return b == 0 ? a : divisor(b, a % b); }

DEVICE void work(u32 id, u32 *out) {
    int numbers[6];
    Node nodes[6], *root = nullptr;
    for (u32 i = 0; i < 6; i++) {
        numbers[i] = int((id + 3) * (i + 5) * 2654435761u) >> 20;
        nodes[i] = {{}, u32(numbers[i])};
        insert(&root, &nodes[i]);
    }
    sort(numbers, numbers + 6);
    out[0] = fibonacci(id % 7);
    out[1] = collatz_odd(2 * id + 1, 4);
    out[2] = ackermann(id % 3, id % 2);
    out[3] = walk(root, 1);
    out[4] = numbers[id % 6];
    out[5] = numbers[0] - 2 * numbers[5];
    out[6] = int(average(id % 4, id) * 64);
    out[7] = divisor(id * 6 + 12, 84);
}
#endif

#if SECOND
APART u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

APART u32 collatz_odd(u64 n, u32 steps) { return n == 1 || steps == 0 ? n : 3 * collatz_even(3 * n + 1, steps - 1); }

APART void sort(int *first, int *last) {
    if (last - first < 2) return;
    int *middle = first;
    for (int *next = first; next < last; next++) {
        int value = *next;
        if (value <= last[-1]) {
            *next = *middle;
            *middle++ = value;
        }
    }
    sort(first, middle - 1);
    sort(middle, last);
}

APART void insert(Node **root, Node *node) {
    if (*root) insert(&(*root)->children[node->key > (*root)->key], node);
    else *root = node;
}

// Every sum is exact, so contraction changes nothing.
APART double average(u32 depth, float seed) {
    volatile float samples[300];
    for (u32 i = 0; i < 300; i += 99) samples[i] = seed + i;
    double below = depth ? average(depth - 1, seed + 0.5f) : 0;
    return (below + samples[depth * 99]) / 2;
}
#endif
