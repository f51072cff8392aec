// Pointers to functions: in data, as arguments and results, compared, and as the targets of tail calls.

using Binary = u32 (*)(u32, u32);

struct State {
    State (*next)(u32 &value);
};

struct Machine;
using Step = u32 (*)(const Machine &, u64 code, u32 value);
struct Machine {
    Step steps[4];
};

APART u32 add(u32 a, u32 b);
APART u32 rotate(u32 a, u32 b);
APART Binary choose(u32 id);
APART u32 fold(u32 count, u32 (*visit)(void *, u32), void *context);
APART State halve(u32 &value);
APART State triple(u32 &value);
APART u32 dispatch(const Machine &machine, u64 code, u32 value);

#ifdef __clang__
#define TAIL [[clang::musttail]]
#else
#define TAIL
#endif

#if FIRST
APART u32 add(u32 a, u32 b) { return a + b; }
DEVICE static u32 larger(u32 a, u32 b) { return a > b ? a : b; }
DEVICE static const Binary table[] = {add, rotate, larger, nullptr, add};

APART State halve(u32 &value) {
    value /= 2;
    return {value < 3 ? nullptr : value & 1 ? triple : halve};
}

DEVICE static u32 stop(const Machine &, u64, u32 value) { return value; }

template <u32 Factor> DEVICE u32 multiply(const Machine &machine, u64 code, u32 value) {
    TAIL return dispatch(machine, code, value * Factor + 1);
}

template <class Visit> DEVICE u32 fold_with(u32 count, Visit visit) {
    return fold(count, [](void *context, u32 index) { return (*static_cast<Visit *>(context))(index); }, &visit);
}

DEVICE void work(u32 id, u32 *out) {
    Binary binary = table[id % 5];
    out[0] = binary ? binary(id * 77, 9) : 1;
    out[1] = choose(id)(id, 0x80000003);
    out[2] = (choose(id) == binary) + 2 * (choose(id) == rotate);
    u32 calls = 0;
    out[3] = fold_with(id % 4, [&](u32 outer) { return fold_with(outer + 1, [&](u32 inner) { return id * inner + ++calls; }); });
    out[4] = calls;
    u32 value = id, moves = 0;
    for (State state = {halve}; state.next && moves < 9; moves++) state = state.next(value);
    out[5] = value;
    out[6] = moves;
    Machine machine = {{stop, multiply<3>, multiply<5>, multiply<7>}};
    out[7] = dispatch(machine, id * 0x2545ull + 0x155, id);
}
#endif

#if SECOND
APART u32 rotate(u32 a, u32 b) { return a << (b & 31) | a >> (-b & 31); }
APART Binary choose(u32 id) { return id & 2 ? add : rotate; }

APART u32 fold(u32 count, u32 (*visit)(void *, u32), void *context) {
    u32 hash = count;
    for (u32 index = 0; index < count; index++) hash = hash * 33 + visit(context, index);
    return hash;
}

APART State triple(u32 &value) {
    value = 3 * value + 1;
    return {halve};
}

APART u32 dispatch(const Machine &machine, u64 code, u32 value) {
    return machine.steps[code & 3](machine, code >> 2, value);
}
#endif
