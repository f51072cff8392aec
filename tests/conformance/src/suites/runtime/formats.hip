// The host's C library prints the same when this is compiled as C++.

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cstdio>
#define __device__
#endif

static __device__ void print_all() {
    const double floats[] = {0.0, -0.0, 1.0, -2.5, 0.5, 1e-5, 0.00012345, 999999.5, 123456789.0, 0.1, 1e100, 5e-324,
                             1.999999, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
    for (double x : floats) {
        printf("%f|%.0f|%#.0f|%+012.3F|% -12.1f|%.20f\n", x, x, x, x, x, x);
        printf("%e|%.0e|%#.0E|%014.2e|%g|%G|%#.3g|%.0g|%12.10g\n", x, x, x, x, x, x, x, x, x);
        printf("%a|%A|%.0a|%#.0a|%.2a|%024.15a\n", x, x, x, x, x, x);
    }
    const long integers[] = {0, 1, -1, 8, 300, -70000, 1L << 31, -0x7fffffffffffffffL - 1};
    for (long n : integers) {
        int i = n;
        printf("%d|%i|%u|%+d|% d|%6d|%-6d|%06d|%.3d|%08.3d|%.0d|%hd|%hhd|%hhu\n", i, i, i, i, i, i, i, i, i, i, i, i, i, i);
        printf("%x|%#X|%#010x|%o|%#o|%#.0o|%ld|%llu|%zx|%*d|%-*.*d|%*d|\n", i, i, i, i, i, i, n, n, n, 7, i, 7, 4, i, -7, i);
    }
    printf("%s|%8s|%-8s|%.2s|%.*s|%s|%c|%3c|%-3c|100%%\n", "text", "text", "text", "text", 3, "text", "", 'a', 'b', 'c');
    printf("%p|%10p|a: \"b\" \\n \t\xc3\xa9\n", (void *)0, (void *)0x1234);
}

#ifdef __HIP__
// native
extern "C" __global__ void print_formats(int *out) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id == 0) print_all();
    out[id] = 1;
}
#else
int main() { print_all(); }
#endif
