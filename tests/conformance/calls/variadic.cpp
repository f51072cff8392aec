// Variadic functions: promoted and unaligned arguments, structs, a list that is copied or passed on, and a pointer to one.

using List = __builtin_va_list;

struct Small {
    char tag;
    short count;
};

struct Large {
    u64 first;
    int rest[5];
};

APART u64 digest(const char *format, ...);
APART u64 digest_list(const char *format, List list);
APART u32 sum(u32 count, ...);
APART u32 sum_down(u32 count, ...);

#if FIRST
APART u64 digest(const char *format, ...) {
    List list, copy;
    __builtin_va_start(list, format);
    __builtin_va_copy(copy, list);
    u64 first = digest_list(format, list), second = digest_list(format, copy);
    __builtin_va_end(copy);
    __builtin_va_end(list);
    return first + 2 * second;
}

DEVICE void work(u32 id, u32 *out) {
    u32 local = id * 5;
    u64 numbers = digest("idlifi", id, id * 0.25, id * 0x100000001ull, static_cast<signed char>(-id), id + 0.5f, true);
    u64 structs = digest("siLps", Small{'a', short(id)}, 3, Large{id, {1, 2, 3, 4, int(id)}}, &local, Small{char(id), -2});
    out[0] = numbers;
    out[1] = numbers >> 32;
    out[2] = structs;
    out[3] = structs >> 32;
    out[4] = sum(0) + digest("");
    out[5] = sum(id % 37, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
                 28, 29, 30, 31, 32, 33, id, 35, 36);
    u32 (*volatile function)(u32, ...) = id & 1 ? sum : sum_down;
    out[6] = function(3, id, 7, local);
    out[7] = id % 3 ? sum_down(id % 3, 100, id, 0) : 9;
}
#endif

#if SECOND
APART u64 digest_list(const char *format, List list) {
    u64 hash = 1;
    for (; *format; format++) {
        hash *= 1000003;
        switch (*format) {
        case 'i': hash += __builtin_va_arg(list, int); break;
        case 'l': hash += __builtin_va_arg(list, u64); break;
        case 'p': hash += *__builtin_va_arg(list, u32 *); break;
        case 's': {
            Small small = __builtin_va_arg(list, Small);
            hash += small.tag * 1000 + small.count;
            break;
        }
        case 'L': {
            Large large = __builtin_va_arg(list, Large);
            hash += large.first * large.rest[4] + large.rest[large.first % 4];
            break;
        }
        default: hash += int(4 * __builtin_va_arg(list, double));
        }
    }
    return hash;
}

APART u32 sum(u32 count, ...) {
    List list;
    __builtin_va_start(list, count);
    u32 total = 0;
    while (count--) total += __builtin_va_arg(list, u32);
    __builtin_va_end(list);
    return total;
}

APART u32 sum_down(u32 count, ...) {
    List list;
    __builtin_va_start(list, count);
    u32 first = __builtin_va_arg(list, u32), second = __builtin_va_arg(list, u32);
    __builtin_va_end(list);
    return count ? first + 3 * sum_down(count - 1, second, first + 1) : first;
}
#endif
