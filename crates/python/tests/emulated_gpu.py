"""Importing this makes tinygrad's AMD device run on our emulator. It keeps the real one's choice of renderers."""

import sys

import numpy as np
import wavesmith
from tinygrad.device import Compiled, Program
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.ops_python import PythonAllocator

launched = []


class EmulatedProgram(Program):
    def __init__(self, dev, obj):
        self.elf = obj.lib

    def __call__(self, *bufs, global_size, local_size, vals=(), **_):
        launched.append(self.elf)
        arrays = [np.frombuffer(buffer, dtype=np.uint8) for buffer in bufs]
        statistics = wavesmith.run(self.elf, [*arrays, *vals], groups=global_size, group_size=local_size or 1)
        assert not is_ours(self.elf) or not statistics.warnings


class AMDDevice(Compiled):
    def __init__(self, device):
        super().__init__(device, PythonAllocator(self), [HIPRenderer, AMDLLVMRenderer], EmulatedProgram)


def is_ours(elf):
    """LLVM gives tinygrad a relocatable object, and we a linked one."""
    return elf[16] == 3


sys.modules["tinygrad.runtime.ops_amd"] = sys.modules[__name__]
