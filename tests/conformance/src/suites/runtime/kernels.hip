// Ordinary HIP. `mod.rs` explains the comments before each kernel.

#include <hip/hip_runtime.h>

#include <cstdarg>
#include <new>

#define KERNEL(name) extern "C" __global__ void name(int *out)

static __device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }
static __device__ bool near(double x, double y, double error) { return fabs(x - y) <= error * (1 + fabs(y)); }

KERNEL(float_functions) {
    float x = 0.25f + id() / 32.0f;
    out[id()] = near(sinf(x) * sinf(x) + cosf(x) * cosf(x), 1, 1e-6) && near(logf(expf(x)), x, 1e-6) &&
                near(powf(x, 3.0f), x * x * x, 1e-6) && near(erff(x) + erfcf(x), 1, 1e-6) && near(atanf(tanf(x / 8)), x / 8, 1e-6);
}

KERNEL(double_functions) {
    double x = 0.5 + id() / 16.0, sine, cosine;
    sincos(x * 1e6, &sine, &cosine);
    out[id()] = near(hypot(sine, cosine), 1, 1e-14) && near(tgamma(x + 1), x * tgamma(x), 1e-13) && near(cbrt(x * x * x), x, 1e-14);
}

KERNEL(tiled_product) {
    __shared__ float a[8][12], b[12][8];
    int row = threadIdx.x / 12, column = threadIdx.x % 12;
    a[row][column] = row + column, b[column][row] = column == row + 1;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 12; k++) sum += a[row][k] * b[k][column % 8];
    out[id()] = sum == row + column % 8 + 1;
}

KERNEL(shuffle_sum) {
    int sum = threadIdx.x;
    for (int step = 16; step; step /= 2) sum += __shfl_xor(sum, step, 32);
    out[id()] = sum == 496 + 32 * (threadIdx.x & ~31);
}

KERNEL(votes) {
    int count = __syncthreads_count(threadIdx.x % 3 == 0), any = __syncthreads_or(threadIdx.x == 95);
    out[id()] = count == 32 && any && __popcll(__ballot(threadIdx.x % 32 < 4)) % 4 == 0 && !__all(threadIdx.x & 1);
}

KERNEL(dynamic_shared_scan) {
    extern __shared__ int sums[];
    sums[threadIdx.x] = threadIdx.x;
    // In a loop, llc 22 does not wait for the last store before the first barrier.
#pragma unroll
    for (unsigned step = 1; step < 96; step *= 2) {
        __syncthreads();
        int before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
        __syncthreads();
        sums[threadIdx.x] += before;
    }
    out[id()] = sums[threadIdx.x] == threadIdx.x * (threadIdx.x + 1) / 2;
}

__device__ float totals[3];
__device__ unsigned long long greatest[3];

KERNEL(atomics) {
    __shared__ unsigned bins[4];
    if (threadIdx.x < 4) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x % 4], 1u), atomicAdd(&totals[blockIdx.x], 0.5f);
    atomicMax(&greatest[blockIdx.x], (unsigned long long)threadIdx.x << 40);
    __threadfence();
    __syncthreads();
    out[id()] = bins[id() % 4] == 24 && atomicAdd(&totals[blockIdx.x], 0.0f) == 48 && atomicOr(&greatest[blockIdx.x], 0ull) >> 40 == 95;
}

__constant__ float weights[4] = {1, 2, 4, 8};

KERNEL(vectors_and_constants) {
    float4 v = make_float4(id(), 1, 2, 3) * 2.0f + make_float4(weights[id() % 4], 0, 0, 0);
    out[id()] = v.x == 2 * id() + (1 << id() % 4) && v.y + v.z + v.w == 12;
}

KERNEL(halves) {
    _Float16 x = id() % 64, y = x * (_Float16)0.5f + (_Float16)1;
    out[id()] = (float)y == id() % 64 / 2.0f + 1;
}

KERNEL(wide_integers) {
    unsigned long long x = 0x9e3779b97f4a7c15ull * (id() + 1), d = id() + 3;
    unsigned __int128 product = (unsigned __int128)x * d;
    out[id()] = x / d * d + x % d == x && product / d == x && __umul64hi(x, d) == product >> 64 && __brevll(__brevll(x)) == x;
}

KERNEL(private_sort) {
    int items[17];
    for (int i = 0; i < 17; i++) {
        int item = (i * 5 + id()) % 17, j = i;
        for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
        items[j] = item;
    }
    out[id()] = items[id() % 17] == id() % 17;
}

KERNEL(copy_and_fill) {
    char from[40], to[40];
    memset(from, id(), sizeof from), memset(to, 0xff, sizeof to);
    memcpy(to, from, 1 + id() % 39);
    out[id()] = to[id() % 39] == (char)id() && to[id() % 39 + 1] == (char)0xff;
}

static __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL(recursion) {
    const int known[] = {0, 1, 1, 2, 3, 5, 8, 13, 21};
    out[id()] = fibonacci(id() % 9) == known[id() % 9];
}

static __device__ void quicksort(int *items, int count) {
    if (count < 2) return;
    int low = 0;
    for (int i = 0; i < count; i++)
        if (int item = items[i]; item <= items[count - 1]) items[i] = items[low], items[low++] = item;
    quicksort(items, low - 1), quicksort(items + low, count - low);
}

KERNEL(recursion_on_an_array) {
    int items[11];
    for (int i = 0; i < 11; i++) items[i] = (i * 7 + id()) % 11;
    quicksort(items, 11);
    out[id()] = items[id() % 11] == id() % 11;
}

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};
struct Strip : Shape {
    int length;
    __device__ Strip(int length) : length(length) {}
    __device__ int area() const override { return 2 * length; }
};

static __device__ __noinline__ int area_of(const Shape &shape) { return shape.area(); }

KERNEL(virtual_calls) {
    Square square(id());
    Strip strip(id());
    out[id()] = area_of(id() % 3 ? (Shape &)square : strip) == (id() % 3 ? id() : 2) * id();
}

static __device__ int twice(int x) { return 2 * x; }
static __device__ int negated(int x) { return -x; }
static __device__ int with_lane(int x) { return x + threadIdx.x; }
__device__ int (*operations[3])(int) = {twice, negated, with_lane};

KERNEL(function_table) {
    int expected = id() % 3 == 0 ? 2 * id() : id() % 3 == 1 ? -id() : id() + threadIdx.x;
    out[id()] = operations[id() % 3](id()) == expected;
}

struct Matrix {
    double at[5][5];
};

static __device__ __noinline__ Matrix transposed(Matrix m) {
    Matrix result;
    for (int i = 0; i < 25; i++) result.at[i / 5][i % 5] = m.at[i % 5][i / 5];
    return result;
}

KERNEL(large_arguments) {
    Matrix m;
    for (int i = 0; i < 25; i++) m.at[i / 5][i % 5] = i + id();
    out[id()] = transposed(m).at[id() % 5][2] == 10 + id() % 5 + id();
}

static __device__ __noinline__ int from_neighbour(int value) {
    __shared__ int values[96];
    values[threadIdx.x] = value;
    __syncthreads();
    return values[95 - threadIdx.x];
}

KERNEL(shared_in_a_function) { out[id()] = from_neighbour(3 * threadIdx.x) == 3 * (95 - threadIdx.x); }

static __device__ __noinline__ double sum_of(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    for (int i = 0; i < count; i++) sum += i % 2 ? va_arg(list, double) : va_arg(list, int);
    va_end(list);
    return sum;
}

KERNEL(variadic) { out[id()] = sum_of(2 + id() % 2, id(), 0.5, 4) == id() + 0.5 + id() % 2 * 4; }

KERNEL(variable_stack) {
    int count = 1 + id() % 13;
    volatile int *items = (int *)__builtin_alloca(4 * count);
    for (int i = 0; i < count; i++) items[i] = i * id();
    out[id()] = items[count / 2] == count / 2 * id();
}

template <int N, class F> static __device__ int fold(F f) {
    if constexpr (N == 0) return 0;
    else return f(N) + fold<N - 1>(f);
}

KERNEL(templates_and_lambdas) { out[id()] = fold<6>([scale = id()](int n) { return n * scale; }) == 21 * id(); }

KERNEL(interpreter_loop) {
    int value = id();
    for (const char *step = "+*-n+n" + id() % 2 * 2; *step; step++) switch (*step) {
        case '+': value += 3; break;
        case '*': value *= 5; break;
        case '-': value -= 1; break;
        default: value = -value;
    }
    out[id()] = value == (id() % 2 ? id() - 4 : 5 * id() + 11);
}

KERNEL(clocks) {
    long long start = wall_clock64();
    __builtin_amdgcn_s_sleep(1);
    out[id()] = wall_clock64() >= start && __lane_id() == threadIdx.x % warpSize;
}

KERNEL(virtual_destructors) {
    Shape *shape = id() % 2 ? (Shape *)new Square(3) : new Strip(4);
    out[id()] = area_of(*shape) == 8 + id() % 2;
    delete shape;
}
