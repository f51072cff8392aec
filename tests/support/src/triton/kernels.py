"""Triton kernels, compiled for one processor. Usage: kernels.py PROCESSOR FOLDER BUILD...

For each build, writes NAME.ll, Triton's own NAME.hsaco, and NAME.launch: its symbol, lanes and bytes of dynamic LDS.
The comments above a kernel give the launch of each of its builds, with a grid that counts workgroups.
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


# run: add grid=3
# arg: out f32[1400] any
# arg: in f32[1400] random -100 100
# arg: in f32[1400] random -1 1
# arg: i32 1399
@triton.jit
def add(out, x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


# run: softmax grid=3
# arg: out f32[600] any within 2 ulp
# arg: in f32[600] random -8 8
# arg: i32 200
@triton.jit
def softmax(out, x, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, powers / tl.sum(powers, axis=0), mask=column < columns)


# run: layer_norm grid=2
# arg: out f16[600] any within 1 ulp
# arg: in f16[600] random -3 5
# arg: in f32[300] random 0.5 2
# arg: in f32[300] random 4 5
# arg: i32 300
# arg: f32 0.00001
@triton.jit
def layer_norm(out, x, weight, bias, columns, epsilon, BLOCK: tl.constexpr):
    first = tl.program_id(0) * columns
    sums = tl.zeros([BLOCK], dtype=tl.float32)
    squares = tl.zeros([BLOCK], dtype=tl.float32)
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        part = tl.load(x + first + column, mask=column < columns, other=0.0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums, axis=0) / columns
    scale = 1 / tl.sqrt(tl.sum(squares, axis=0) / columns - mean * mean + epsilon)
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        inside = column < columns
        normal = (tl.load(x + first + column, mask=inside).to(tl.float32) - mean) * scale
        result = normal * tl.load(weight + column, mask=inside) + tl.load(bias + column, mask=inside)
        tl.store(out + first + column, result.to(tl.float16), mask=inside)


# run: histogram grid=4
# arg: inout i32[16] 0*16 -> any
# arg: inout f32[1] 0 -> any
# arg: in i32[1000] range 7 13
# arg: i32 1000
@triton.jit
def histogram(bins, total, x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, mask=at < n, other=0)
    tl.atomic_add(bins + (values & 15), 1, mask=at < n)
    tl.atomic_add(total, tl.sum(values, axis=0).to(tl.float32))


# run: scan_transposed grid=2
# arg: out i32[2048] any
# arg: in i32[2048] range -900 7
@triton.jit
def scan_transposed(out, x, SIDE: tl.constexpr):
    at = tl.program_id(0) * SIDE * SIDE + tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    tl.store(out + at, tl.trans(tl.cumsum(tl.load(x + at), axis=1)))


# run: sort grid=2
# arg: out f32[512] any
# arg: in f32[512] random -1000 1000
@triton.jit
def sort(out, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.sort(tl.load(x + at), descending=True))


@triton.jit
def compose(gain, value, next_gain, next_value):
    return gain * next_gain, value * next_gain + next_value


# run: recurrence grid=2
# arg: out f32[1024] any within 0.0001
# arg: in f32[1024] random 0.5 1
# arg: in f32[1024] random -1 1
@triton.jit
def recurrence(out, gains, x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    _, values = tl.associative_scan((tl.load(gains + at), tl.load(x + at)), 0, compose)
    tl.store(out + at, values)


# run: inline_assembly grid=2
# arg: out i32[512] any
# arg: out f16[512] any
# arg: in i32[512] random -2000000000 2000000000
# arg: in f16[512] random -4 4
@triton.jit
def inline_assembly(mixed, squares, x, halves, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    turned, ones = tl.inline_asm_elementwise(
        "v_alignbit_b32 $0, $2, $2, 7\nv_bcnt_u32_b32 $1, $2, $3",
        "=&v,=v,v,v",
        [tl.load(x + at), at],
        dtype=(tl.int32, tl.int32),
        is_pure=True,
        pack=1,
    )
    tl.store(mixed + at, turned ^ ones)
    square = tl.inline_asm_elementwise(
        "v_pk_mul_f16 $0, $1, $1", "=v,v", [tl.load(halves + at)], dtype=tl.float16, is_pure=True, pack=2
    )
    tl.store(squares + at, square)


# The integers of the bf16 and fp8 builds are the bits of small numbers.
#
# run: matmul_f16 grid=2,2
# arg: out f16[8960] any
# arg: in f16[7680] random -1 1
# arg: in f16[10752] random -1 1
# arg: i32 80
# arg: i32 112
# arg: i32 96
# run: matmul_f16_large grid=2
# arg: out f16[16128] any
# arg: in f16[13824] random -1 1
# arg: in f16[10752] random -1 1
# arg: i32 144
# arg: i32 112
# arg: i32 96
# run: matmul_bf16 grid=2
# arg: out f32[3840] any
# arg: in u16[7680] random 15360 16384
# arg: in u16[4608] random 48128 49152
# arg: i32 80
# arg: i32 48
# arg: i32 96
# run: matmul_i8 grid=2
# arg: out i32[3840] any
# arg: in i8[7680] random -128 127
# arg: in i8[4608] random -128 127
# arg: i32 80
# arg: i32 48
# arg: i32 96
# run: matmul_fp8 grid=2
# arg: out f32[3840] any
# arg: in u8[7680] random 0 80
# arg: in u8[4608] random 128 200
# arg: i32 80
# arg: i32 48
# arg: i32 96
@triton.jit
def matmul(out, a, b, m, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    step = tl.arange(0, DEPTH)
    left = a + row * k + step[None, :]
    right = b + step[:, None] * n + column
    total = tl.zeros([ROWS, COLUMNS], dtype=tl.int32 if a.dtype.element_ty.is_int() else tl.float32)
    for _ in range(0, k, DEPTH):
        total = tl.dot(tl.load(left, mask=row < m), tl.load(right, mask=column < n), total, out_dtype=total.dtype)
        left += DEPTH
        right += DEPTH * n
    tl.store(out + row * n + column, total.to(out.dtype.element_ty), mask=(row < m) & (column < n))


# run: attention grid=2
# arg: out f16[8192] any within 0.001
# arg: in f16[8192] random -1 1
# arg: in f16[8192] random -1 1
# arg: in f16[8192] random -1 1
# arg: f32 0.5
@triton.jit
def attention(out, q, k, v, scale, QUERIES: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr):
    """Causal attention for one head, with a running softmax."""
    query = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)[:, None]
    feature = tl.arange(0, WIDTH)
    queries = tl.load(q + query * WIDTH + feature[None, :])
    peak = tl.full([QUERIES], -float("inf"), dtype=tl.float32)
    weight = tl.zeros([QUERIES], dtype=tl.float32)
    total = tl.zeros([QUERIES, WIDTH], dtype=tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * QUERIES, KEYS):
        key = start + tl.arange(0, KEYS)
        scores = tl.dot(queries, tl.load(k + key[None, :] * WIDTH + feature[:, None])) * scale
        scores = tl.where(key[None, :] <= query, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        powers = tl.exp2(scores - new_peak[:, None])
        fade = tl.exp2(peak - new_peak)
        weight = weight * fade + tl.sum(powers, axis=1)
        values = tl.load(v + key[:, None] * WIDTH + feature[None, :])
        total = tl.dot(powers.to(tl.float16), values, total * fade[:, None])
        peak = new_peak
    tl.store(out + query * WIDTH + feature[None, :], (total / weight[:, None]).to(tl.float16))


# For each build: the kernel, the types of its arguments and the values of its constants. `:16` marks a multiple of 16.
SIZES = "i32:16 i32:16 i32:16"
BUILDS = {
    "add": (add, "*fp32 *fp32 *fp32 i32", [512]),
    "softmax": (softmax, "*fp32 *fp32 i32", [256]),
    "layer_norm": (layer_norm, "*fp16 *fp16 *fp32 *fp32 i32 fp32", [128]),
    "histogram": (histogram, "*i32 *fp32 *i32 i32", [256]),
    "scan_transposed": (scan_transposed, "*i32 *i32", [32]),
    "sort": (sort, "*fp32 *fp32", [256]),
    "recurrence": (recurrence, "*fp32 *fp32 *fp32", [512]),
    "inline_assembly": (inline_assembly, "*i32 *fp16 *i32 *fp16", [256]),
    "matmul_f16": (matmul, f"*fp16 *fp16 *fp16 {SIZES}", [64, 64, 32]),
    "matmul_f16_large": (matmul, f"*fp16 *fp16 *fp16 {SIZES}", [128, 128, 32]),
    "matmul_bf16": (matmul, f"*fp32 *bf16 *bf16 {SIZES}", [64, 64, 32]),
    "matmul_i8": (matmul, f"*i32 *i8 *i8 {SIZES}", [64, 64, 32]),
    "matmul_fp8": (matmul, f"*fp32 *fp8e4nv *fp8e5 {SIZES}", [64, 64, 32]),
    "attention": (attention, "*fp16 *fp16 *fp16 *fp16 fp32", [64, 32, 64]),
}


def source(kernel, types, constants):
    """What Triton's launcher would compile for such arguments."""
    types = types.split()
    signature = [*(name.removesuffix(":16") for name in types), *["constexpr"] * len(constants)]
    aligned = [["tt.divisibility", 16]]
    facts = {(index,): aligned for index, name in enumerate(types) if name.endswith(":16")}
    # A tensor below 2 GiB leads to buffer instructions.
    facts |= {(index,): [*aligned, ["tt.pointer_range", 32]] for index, name in enumerate(types) if name[0] == "*"}
    values = dict(zip(kernel.arg_names[len(types) :], constants, strict=True))
    return triton.compiler.ASTSource(kernel, dict(zip(kernel.arg_names, signature, strict=True)), values, facts)


def gpu(processor):
    return GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)


def main(processor, folder, *names):
    for name in names:
        compiled = triton.compile(source(*BUILDS[name]), target=gpu(processor))
        path, launch = Path(folder, name), compiled.metadata
        path.with_suffix(".ll").write_text(compiled.asm["llir"])
        path.with_suffix(".hsaco").write_bytes(compiled.asm["hsaco"])
        path.with_suffix(".launch").write_text(f"{launch.name} {launch.num_warps * launch.warp_size} {launch.shared}")


if __name__ == "__main__":
    main(*sys.argv[1:])
