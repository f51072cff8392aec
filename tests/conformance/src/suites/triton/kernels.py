"""Five Triton kernels, compiled for one processor. Usage: kernels.py PROCESSOR FOLDER

For each, writes NAME.ll, Triton's own NAME.hsaco, and NAME.launch: its lanes and its bytes of dynamic LDS.
The comment above a kernel gives its launch, with a grid that counts workgroups.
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


KERNELS = [
    (add, "*fp32 *fp32 *fp32 i32", 512),
    (softmax, "*fp32 *fp32 i32", 256),
    (layer_norm, "*fp16 *fp16 *fp32 *fp32 i32 fp32", 128),
    (histogram, "*i32 *fp32 *i32 i32", 256),
    (scan_transposed, "*i32 *i32", 32),
]


def main(processor: str, folder: Path) -> None:
    for kernel, types, size in KERNELS:
        signature = dict(zip(kernel.arg_names, [*types.split(), "constexpr"], strict=True))
        # What Triton's launcher says of a tensor that is aligned and below 2 GiB. It leads to buffer instructions.
        small = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
        facts = {(index,): small for index, name in enumerate(types.split()) if name.startswith("*")}
        source = triton.compiler.ASTSource(kernel, signature, {kernel.arg_names[-1]: size}, facts)
        compiled = triton.compile(source, target=GPUTarget("hip", processor, 32))
        path, launch = folder / kernel.__name__, compiled.metadata
        path.with_suffix(".ll").write_text(compiled.asm["llir"])
        path.with_suffix(".hsaco").write_bytes(compiled.asm["hsaco"])
        path.with_suffix(".launch").write_text(f"{launch.num_warps * launch.warp_size} {launch.shared}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
