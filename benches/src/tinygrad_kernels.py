"""Writes the LLVM IR that tinygrad makes of a few computations to the folder given. It needs DEV=NULL:AMDLLVM:ARCH."""

import sys
from pathlib import Path

from tinygrad import Tensor, device
from tinygrad.runtime.support import compiler_llvm

sources: list[str] = []


class Recorder(device.Compiler):
    def __init__(self, arch: str) -> None:
        super().__init__(None)

    def compile(self, src: str) -> bytes:
        sources.append(src)
        return b""


def model() -> Tensor:
    features = Tensor.empty(8, 3, 32, 32).conv2d(Tensor.empty(16, 3, 3, 3)).relu().max_pool2d().flatten(1)
    return (features @ Tensor.empty(16 * 15 * 15, 10)).log_softmax()


def halves(*shape: int) -> Tensor:
    return Tensor.empty(*shape, dtype="half")


def main(folder: Path) -> None:
    compiler_llvm.AMDLLVMCompiler = Recorder
    for name, result in {
        "matmul_f16": halves(4096, 4096) @ halves(4096, 4096),
        "attention": halves(4, 128, 64).scaled_dot_product_attention(halves(4, 128, 64), halves(4, 128, 64)),
        "model": model(),
    }.items():
        result.realize()
        for number, source in enumerate(sources):
            (folder / (f"{name}.{number}" if sources[1:] else name)).write_text(source)
        sources.clear()


main(Path(sys.argv[1]))
