// The litmus tests, in what C and GLSL have in common. `me` is one of AGENTS lanes, waves or workgroups.
// DATA has 64 bits, FLAG has 32, and REPORT stores 128: `rules.rs` tells them apart by that.

#if FENCES
#define ACQUIRES RELAXED
#define RELEASES RELAXED
#define DOES_BOTH RELAXED
#define IF_FENCES(order) FENCE(order)
#else
#define ACQUIRES ACQUIRE
#define RELEASES RELEASE
#define DOES_BOTH ACQUIRE_RELEASE
#define IF_FENCES(order)
#endif

#define VALUE(agent) (WIDE(agent + 1u) * WIDE(0x10001u) << 20)

void act(PARAMETERS uint me) {
    // Mesa removes a loop of relaxed loads unless something depends on it.
    uint tries = 0u;
#if defined(MESSAGE)
    if (me % 2u == 0u) {
        DATA(me) = VALUE(me);
        IF_FENCES(RELEASE);
        STORE(FLAG(me), 1u, RELEASES);
    } else {
        while (LOAD(FLAG(me - 1u), ACQUIRES) == 0u) tries++;
        IF_FENCES(ACQUIRE);
        REPORT(DATA(me - 1u), tries);
    }
#elif defined(BARRIER)
    // `enter` has stored the value, and passed a barrier.
    REPORT(DATA(me ^ 1u), 0u);
#elif defined(STORE_BUFFERING)
    // Vulkan has no total order, so the two agents of a pair meet at a counter.
    STORE(DATA(me), VALUE(me), RELAXED);
    IF_FENCES(RELEASE);
    uint place = ADD(FLAG(me / 2u), 1u, DOES_BOTH);
    IF_FENCES(ACQUIRE);
    REPORT(LOAD(DATA(me ^ 1u), RELAXED), place);
#elif defined(SEQUENTIAL_STORE_BUFFERING)
    STORE(DATA(me), VALUE(me), FENCES ? RELAXED : SEQUENTIAL);
    IF_FENCES(SEQUENTIAL);
    REPORT(LOAD(DATA(me ^ 1u), FENCES ? RELAXED : SEQUENTIAL), 0u);
#elif defined(SPIN_LOCK) || defined(TICKET_LOCK)
#if defined(SPIN_LOCK)
    uint next = 0u;
    while (!TAKE(FLAG(0), ACQUIRES)) {}
#else
    uint next = ADD(FLAG(1), 1u, RELAXED) + 1u;
    while (LOAD(FLAG(0), ACQUIRES) != next - 1u) tries++;
#endif
    IF_FENCES(ACQUIRE);
    WIDE_TYPE before = DATA(0);
    DATA(0) = before + VALUE(0u);
    IF_FENCES(RELEASE);
    STORE(FLAG(0), next, RELEASES);
    REPORT(before, tries);
#elif defined(LOOK_BACK)
    // A flag of 1 says that the agent's own value is there, and one of 2 that its inclusive prefix is.
    WIDE_TYPE before = WIDE(0u);
    if (me != 0u) {
        DATA(2u * me) = VALUE(me);
        IF_FENCES(RELEASE);
        STORE(FLAG(me), 1u, RELEASES);
        uint other = me, state;
        do {
            other--;
            do state = LOAD(FLAG(other), ACQUIRES); while (state == 0u);
            IF_FENCES(ACQUIRE);
            before += DATA(2u * other + state - 1u);
        } while (state != 2u);
    }
    DATA(2u * me + 1u) = before + VALUE(me);
    IF_FENCES(RELEASE);
    STORE(FLAG(me), 2u, RELEASES);
    REPORT(before, 0u);
#endif
}

void enter(PARAMETERS uint group, uint item) {
#if defined(BARRIER)
    if (item % SPACING == 0u && item < AGENTS * SPACING) DATA(item / SPACING) = VALUE(item / SPACING);
    MEET();
#elif CLEARS_FLAGS || CLEARS_DATA
    if (item < AGENTS) {
        if (CLEARS_FLAGS != 0) FLAG(item) = 0u;
        if (CLEARS_DATA != 0) DATA(item) = WIDE(0u);
    }
    MEET();
#endif
#if defined(LANES)
    // Lanes cannot wait for one another, so they take turns.
    for (uint turn = 0u; turn < AGENTS; turn++) {
        if (item == turn) act(ARGUMENTS item);
        CONVERGE();
    }
#elif defined(WAVES)
    if (item % SPACING == 0u) act(ARGUMENTS item / SPACING);
#else
    if (item == 0u) act(ARGUMENTS group);
#endif
}
