"""Makes tinygrad compile for AMD GPUs with Wavesmith. Tried with tinygrad 0.14.0.

As a plugin it does so for a whole test run: `pytest -p wavesmith.tinygrad`.
"""

# mypy: allow-subclassing-any, disable-error-code="import-not-found,method-assign"

import sys
from typing import Any

from tinygrad import device
from tinygrad.renderer import llvmir

import wavesmith

_LLVM_MODULE = "tinygrad.runtime.support.compiler_llvm"
_select_renderer = device.Compiled._select_renderer


class AMDLLVMCompiler(device.Compiler):
    """It has no cache key, so it neither reads nor writes tinygrad's cache of binaries."""

    def __init__(self, arch: str) -> None:
        super().__init__(None)
        self.arch = arch

    def compile(self, src: str) -> bytes:
        try:
            return wavesmith.compile(src, f"{self.arch}:cumode").elf
        except wavesmith.Error as error:
            raise device.CompileError(f"wavesmith: {error}") from error

    def disassemble(self, lib: bytes) -> None:
        print(wavesmith.disassemble(lib))


class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):
    """tinygrad selects a renderer by its name, and keys its programs and tells its worker processes by the class."""

    def __init__(self, target: Any) -> None:
        # The base class imports its compiler from a module that loads libLLVM. This module stands in for that one.
        before = sys.modules.get(_LLVM_MODULE)
        sys.modules[_LLVM_MODULE] = sys.modules[__name__]
        try:
            super().__init__(target)
        finally:
            del sys.modules[_LLVM_MODULE]
            if before is not None:
                sys.modules[_LLVM_MODULE] = before


def _select_ours(self: Any) -> Any:
    if llvmir.AMDLLVMRenderer in self.renderers:
        others = [renderer for renderer in self.renderers if renderer is not llvmir.AMDLLVMRenderer]
        # The first is the default. The NULL device, which has every renderer, keeps its own.
        others.insert(0 if self.device.startswith("AMD") else len(others), AMDLLVMRenderer)
        self.renderers = others
    return _select_renderer(self)


def install() -> None:
    """From now on the AMD device compiles with Wavesmith, unless `DEV` names another renderer than `LLVM`."""
    device.Compiled._select_renderer = _select_ours


def pytest_configure() -> None:
    install()
