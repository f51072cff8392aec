"""A shader compiler backend for AMD GPUs, with an assembler and an emulator. It needs no LLVM and no GPU."""

import importlib
from typing import TYPE_CHECKING

from ._error import Error
from ._native import (
    VERSION,
    EntryPoint,
    Library,
    Local,
    Output,
    Shader,
    Statistics,
    assemble,
    bundle,
    cache_key,
    compile,
    disassemble,
    targets,
)
from ._run import run

__version__ = VERSION
__all__ = [
    "EntryPoint",
    "Error",
    "Library",
    "Local",
    "Output",
    "Shader",
    "Statistics",
    "assemble",
    "bundle",
    "cache_key",
    "compile",
    "disassemble",
    "run",
    "targets",
]

if TYPE_CHECKING:
    from . import tinygrad as tinygrad
    from . import triton as triton
else:

    def __getattr__(name: str) -> object:
        # Each of these imports its project, which may be missing.
        if name in ("tinygrad", "triton"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
