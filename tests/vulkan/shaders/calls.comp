#version 450
layout(binding = 0) buffer Result { ivec4 result[]; };
layout(constant_id = 0) const int STEP = 3;
const int PRIMES[4] = int[](2, 3, 5, 7);
int total = 100;
int history[4];
shared int mailbox;

void add(inout int sum, int amount) { sum += amount; total += STEP; }
void add_both(inout int a, inout int b) { add(b, a); add(a, b); }
void record(int at) { history[at] = PRIMES[at] * total; mailbox = at; }
int first_over(int limit, out int trips) {
    for (trips = 0; trips < 4; trips++)
        if (history[trips] > limit) return history[trips];
    return -1;
}

void main() {
    int zero = int(gl_WorkGroupID.x), x = zero + 1, y = 10;
    add_both(x, y);
    add_both(y, x);
    result[0] = ivec4(x, y, total, 0);
    // Only callees write `total` in this loop.
    for (int at = zero; at < 4; at++) { add(x, total); record(at); }
    result[1] = ivec4(x, total, mailbox, history[zero]);
    int found = first_over(400, x), missing = first_over(1000, y);
    result[2] = ivec4(found, x, missing, y);
}
