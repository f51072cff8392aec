"""Runs kernels on the emulator, with numpy's arrays as their buffers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._error import Error
from ._native import Local, Output, Statistics, launch

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def run(
    code: Output | bytes,
    args: Sequence[NDArray[Any] | np.generic | int | float | bytes | Local | None],
    *,
    kernel: str | None = None,
    groups: int | Sequence[int] = 1,
    group_size: int | Sequence[int] | None = None,
    lds: int = 0,
    stack: int | None = None,
    step_limit: int | None = None,
    allow_undefined_stores: bool = False,
    allow_stale_reads: bool = False,
    target: str | None = None,
) -> Statistics:
    """Launches a kernel of a code object, ours or LLVM's, on the emulator. What it stores shows in the arrays.

    What it prints goes to `sys.stdout` and `sys.stderr`. `target` chooses the object of an offload bundle, or the
    processor that runs the code of a generic target.
    """
    return launch(
        code.elf if isinstance(code, Output) else code,
        [_plain(number, arg) for number, arg in enumerate(args, 1)],
        kernel,
        _extent(groups),
        None if group_size is None else _extent(group_size),
        lds,
        stack,
        step_limit,
        allow_undefined_stores,
        allow_stale_reads,
        target,
    )


def _extent(sizes: int | Sequence[int]) -> Sequence[int]:
    return list(sizes) if isinstance(sizes, Iterable) else [sizes]


def _plain(number: int, arg: object) -> memoryview | int | float | bytes | Local:
    # Late, so that a process that only compiles does not pay for it.
    import numpy as np

    if isinstance(arg, np.ndarray | np.generic) and (arg.dtype.hasobject or not arg.dtype.isnative):
        raise Error("options", f"argument {number}: a kernel cannot read the dtype {arg.dtype}")
    if isinstance(arg, np.ndarray):
        if not arg.flags.c_contiguous:
            raise Error("options", f"argument {number} is not C-contiguous", help="use numpy.ascontiguousarray")
        return np.asarray(arg).reshape(-1).view(np.uint8).data
    if isinstance(arg, np.generic):
        return arg.tobytes()
    if isinstance(arg, int | float | bytes | Local):
        return arg
    if arg is None:
        return 0
    raise TypeError(f"argument {number} must be an array, a number, bytes, Local or None, not {type(arg).__name__}")
