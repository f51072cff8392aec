from collections.abc import Sequence
from os import PathLike
from typing import Final, Literal, TypeAlias, final

__all__ = [
    "VERSION",
    "EntryPoint",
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
    "launch",
    "targets",
]

VERSION: Final[str]

_Stage: TypeAlias = Literal[
    "compute", "vertex", "tessellation_control", "tessellation_evaluation", "geometry", "task", "mesh", "fragment",
    "ray_generation", "intersection", "any_hit", "closest_hit", "miss", "callable",
]

def compile(
    source: str | bytes | Sequence[bytes | Shader],
    target: str,
    *,
    entry: str | None = None,
    opt_level: int = 2,
    max_vgprs: int | None = None,
    max_sgprs: int | None = None,
    retarget: bool = False,
    constants: dict[int, bool | int | float] | None = None,
    pipeline: str | None = None,
    code_object_version: int | None = None,
    libraries: Sequence[Library] = ...,
    allow_undefined: bool = False,
    export_functions: bool = False,
    strip_debug: bool = False,
) -> Output: ...
def cache_key(
    source: str | bytes | Sequence[bytes | Shader],
    target: str,
    *,
    entry: str | None = None,
    opt_level: int = 2,
    max_vgprs: int | None = None,
    max_sgprs: int | None = None,
    retarget: bool = False,
    constants: dict[int, bool | int | float] | None = None,
    pipeline: str | None = None,
    code_object_version: int | None = None,
    libraries: Sequence[Library] = ...,
    allow_undefined: bool = False,
    export_functions: bool = False,
    strip_debug: bool = False,
) -> str: ...
def assemble(source: str | bytes, target: str) -> bytes: ...
def disassemble(elf: bytes) -> str: ...
def bundle(objects: Sequence[bytes]) -> bytes: ...
def targets() -> list[str]: ...
def launch(
    elf: bytes,
    args: Sequence[memoryview | int | float | bytes | Local],
    kernel: str | None,
    groups: Sequence[int],
    group_size: Sequence[int] | None,
    lds: int,
    stack: int | None,
    step_limit: int | None,
    allow_undefined_stores: bool,
    allow_stale_reads: bool,
    target: str | None,
) -> Statistics: ...
@final
class Output:
    @property
    def elf(self) -> bytes: ...
    @property
    def assembly(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def entry_points(self) -> list[EntryPoint]: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def pipeline(self) -> str | None: ...
    @property
    def ray_stack_bytes(self) -> list[int] | None: ...
    def ray_handles(self, code_address: int) -> list[bytes] | None: ...

@final
class EntryPoint:
    @property
    def name(self) -> str: ...
    @property
    def stage(self) -> Literal["kernel"] | _Stage: ...
    @property
    def hardware_stage(self) -> Literal["ls", "hs", "es", "gs", "vs", "ps", "cs"] | None: ...
    @property
    def wave_size(self) -> int: ...
    @property
    def instructions(self) -> int: ...
    @property
    def code_bytes(self) -> int: ...
    @property
    def sgprs(self) -> int: ...
    @property
    def vgprs(self) -> int: ...
    @property
    def agprs(self) -> int: ...
    @property
    def spilled_sgprs(self) -> int: ...
    @property
    def spilled_vgprs(self) -> int: ...
    @property
    def scratch_bytes(self) -> int: ...
    @property
    def lds_bytes(self) -> int: ...
    @property
    def waves_per_simd(self) -> int: ...
    @property
    def valu(self) -> int: ...
    @property
    def salu(self) -> int: ...
    @property
    def vector_memory(self) -> int: ...
    @property
    def scalar_memory(self) -> int: ...
    @property
    def lds(self) -> int: ...
    @property
    def exports(self) -> int: ...
    @property
    def branches(self) -> int: ...
    @property
    def waits(self) -> int: ...
    @property
    def delays(self) -> int: ...
    @property
    def other(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def issue_cycles(self) -> int: ...
    @property
    def loop_cycles(self) -> int: ...

@final
class Shader:
    def __new__(
        cls,
        spirv: bytes,
        *,
        stage: _Stage | None = None,
        entry: str | None = None,
        constants: dict[int, bool | int | float] | None = None,
    ) -> Shader: ...

@final
class Library:
    def __new__(cls, source: str | bytes, name: str = "the library") -> Library: ...
    @staticmethod
    def device_libraries(folder: str | PathLike[str]) -> Library: ...

@final
class Local:
    def __new__(cls, size: int) -> Local: ...
    @property
    def size(self) -> int: ...

@final
class Statistics:
    @property
    def executed_instructions(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def waves(self) -> int: ...
    @property
    def warnings(self) -> list[str]: ...
