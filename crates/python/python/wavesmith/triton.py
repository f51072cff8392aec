"""Makes Triton compile for AMD GPUs with Wavesmith. Tried with Triton 3.9.0.

Triton still makes and optimises the LLVM IR. Its stages `amdgcn` and `hsaco` become our compiler and our assembler.
"""

# mypy: disable-error-code="import-not-found,import-untyped"

import functools
import hashlib
import re
from pathlib import Path
from typing import Any

from triton import knobs
from triton.backends.amd.compiler import HIPBackend

import wavesmith
from wavesmith import _native

_ARITHMETIC = re.compile(r"^(\s*%\S+ = f(?:add|sub|mul)) ", re.MULTILINE)


def _make_amdgcn(llir: str, metadata: dict[str, Any], options: Any) -> str:
    if options.enable_fp_fusion:
        llir = _ARITHMETIC.sub(r"\1 contract ", llir)
    output = wavesmith.compile(llir, options.arch)
    (kernel,) = output.entry_points
    metadata["name"] = kernel.name
    if knobs.amd.dump_amdgcn:
        print(output.assembly)
    return output.assembly


def _make_hsaco(amdgcn: str, metadata: dict[str, Any], options: Any) -> bytes:
    return wavesmith.assemble(amdgcn, options.arch)


@functools.cache
def _build() -> str:
    """Tells apart even two builds of one version."""
    return hashlib.sha256(Path(_native.__file__).read_bytes() + Path(__file__).read_bytes()).hexdigest()


def _hash(backend: Any) -> str:
    """A part of each key in Triton's cache, which keeps our binaries apart from LLVM's."""
    return f"{backend.target}-wavesmith-{_build()}"


def install() -> None:
    """From now on the HIP backend compiles with Wavesmith. A kernel that was already launched keeps its code."""
    HIPBackend.make_amdgcn = staticmethod(_make_amdgcn)
    HIPBackend.make_hsaco = staticmethod(_make_hsaco)
    HIPBackend.hash = _hash
