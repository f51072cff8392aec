// Allocations whose size differs by lane, frames with a large alignment, and structs that are passed and returned in memory.

struct Matrix {
    int cells[6][6];
};

struct Mixed {
    char tag;
    double weight;
    short parts[3];
};

APART void fill(u32 *words, u32 count, u32 seed);
APART u32 hash(const u32 *words, u32 count);
APART u32 nested(u32 depth, u32 count);
APART u32 aligned(u32 count, Matrix matrix);
APART Matrix transposed(Matrix matrix, int shift);
APART Mixed blend(Mixed one, Mixed other);

#if FIRST
APART void fill(u32 *words, u32 count, u32 seed) {
    for (u32 index = 0; index < count; index++) words[index] = seed += seed * 5 + index;
}

// Without a restore on each trip, this overflows the stack.
APART static u32 in_a_loop(u32 id) {
    u32 total = 0;
    for (u32 trip = 0; trip < 10 + id % 3; trip++) {
        u32 words[400 + id];
        fill(words + 398 + id, 2, trip);
        if (trip % 4 == id % 4) continue;
        total += hash(words + 398 + id, 2);
    }
    return total;
}

DEVICE void work(u32 id, u32 *out) {
    u32 count = 1 + id % 5;
    u32 *first = static_cast<u32 *>(__builtin_alloca(4 * count)), *second = first;
    fill(first, count, id);
    if (id & 1) {
        second = static_cast<u32 *>(__builtin_alloca(8 * count));
        fill(second, 2 * count, ~id);
    }
    Matrix matrix;
    fill(reinterpret_cast<u32 *>(&matrix), 36, id);
    out[0] = nested(id % 4, count);
    out[1] = in_a_loop(id);
    out[2] = aligned(count, matrix);
    out[3] = transposed(matrix, id).cells[id % 6][1] ^ matrix.cells[0][0];
    Mixed mixed = blend({char(id), id * 0.5, {1, short(-id), 3}}, {2, 4.0, {short(id), 5, 6}});
    out[4] = mixed.tag + 256 * mixed.parts[id % 3];
    out[5] = mixed.weight;
    out[6] = hash(first, count);
    out[7] = hash(second, count);
}
#endif

#if SECOND
APART u32 hash(const u32 *words, u32 count) {
    u32 hash = 0;
    while (count--) hash = hash * 31 + words[count];
    return hash;
}

APART u32 nested(u32 depth, u32 count) {
    u32 words[count];
    fill(words, count, depth + 1);
    u32 below = depth ? nested(depth - 1, count + 1) : 0;
    return below * 3 + hash(words, count);
}

// Its arguments, its fixed variables and its allocations each need a base of their own.
APART u32 aligned(u32 count, Matrix matrix) {
    alignas(256) u32 fixed[2];
    u32 *volatile places[] = {fixed, static_cast<u32 *>(__builtin_alloca_with_align(4 * count, 8 * 128))};
    fill(places[0], 2, count);
    fill(places[1], count, matrix.cells[count][0]);
    u32 stray = reinterpret_cast<u64>(places[0]) % 256 + reinterpret_cast<u64>(places[1]) % 128;
    return stray + hash(fixed, 2) + hash(places[1], count) + matrix.cells[5][count];
}

APART Matrix transposed(Matrix matrix, int shift) {
    Matrix result;
    matrix.cells[0][0] = shift;
    for (u32 cell = 0; cell < 36; cell++) result.cells[cell % 6][cell / 6] = matrix.cells[cell / 6][cell % 6] ^ shift;
    return result;
}

APART Mixed blend(Mixed one, Mixed other) {
    return {char(one.tag ^ other.tag), one.weight * other.weight, {other.parts[0], one.parts[1], other.parts[2]}};
}
#endif
