"""Launches on the emulator."""

from pathlib import Path

import numpy as np
import pytest
import wavesmith

KERNELS = wavesmith.compile(
    """
%all = type <{ i8, i64, float, double, half, <2 x i32>, ptr }>
@state = addrspace(1) global i32 0
@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }]
  [{ i32, ptr, ptr } { i32 1, ptr @set, ptr null }]
define internal void @set() {
  store i32 7, ptr addrspace(1) @state
  ret void
}
define amdgpu_kernel void @constructed(ptr addrspace(1) %out) {
  %state = load i32, ptr addrspace(1) @state
  store i32 %state, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @values(ptr addrspace(1) %out,
    i8 %a, i64 %b, float %c, double %d, half %e, <2 x i32> %f, ptr %g) {
  %1 = insertvalue %all poison, i8 %a, 0
  %2 = insertvalue %all %1, i64 %b, 1
  %3 = insertvalue %all %2, float %c, 2
  %4 = insertvalue %all %3, double %d, 3
  %5 = insertvalue %all %4, half %e, 4
  %6 = insertvalue %all %5, <2 x i32> %f, 5
  %7 = insertvalue %all %6, ptr %g, 6
  store %all %7, ptr addrspace(1) %out, align 1
  ret void
}
define amdgpu_kernel void @relay(ptr addrspace(1) %first, ptr addrspace(1) %second, ptr addrspace(3) %lds) {
  store volatile i32 5, ptr addrspace(3) %lds
  %five = load volatile i32, ptr addrspace(3) %lds
  %next = getelementptr i32, ptr addrspace(1) %first, i32 1
  store i32 %five, ptr addrspace(1) %next
  %old = load i32, ptr addrspace(1) %second
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %second
  ret void
}
define amdgpu_kernel void @count(ptr addrspace(1) %out) {
  atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
  ret void
}
""",
    "gfx1201",
)


def launch(kernel, *args, **options):
    return wavesmith.run(KERNELS, args, kernel=kernel, **{"group_size": 1, **options})


def integers(count):
    return np.zeros(count, dtype=np.int32)


def test_values_take_the_size_of_their_parameter():
    out = np.zeros((), dtype="i1,u8,f4,f8,f2,2i4,u8")
    launch("values", out, -3, 2**64 - 1, 0.5, 0.1, np.float16(1.5), np.int32([4, 5]).tobytes(), None)
    assert [np.array(field).tolist() for field in out.item()] == [-3, 2**64 - 1, 0.5, 0.1, 1.5, [4, 5], 0]


def test_grids_have_three_dimensions():
    out = integers(1)
    statistics = launch("count", out, groups=(2, 3, 5), group_size=[7, 11])
    assert (out[0], statistics.waves, statistics.warnings) == (2 * 3 * 5 * 7 * 11, 2 * 3 * 5 * 3, [])


def test_constructors_run_first():
    launch("constructed", out := integers(1))
    assert out[0] == 7


def test_views_that_overlap_share_their_memory():
    whole = integers(4)
    launch("relay", whole[:2], whole[1:], wavesmith.Local(4))
    assert whole.tolist() == [0, 6, 0, 0]


def test_a_fault_names_its_instruction_and_changes_no_array():
    first = integers(2)
    with pytest.raises(wavesmith.Error, match=r"load.*wild address") as caught:
        launch("relay", first, integers(0), wavesmith.Local(4))
    assert caught.value.kind == "fault" and f"{caught.value.offset:#x}" in caught.value.message
    assert not first.any()


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: launch(None), "choose a `kernel`: constructed, values, relay, count$"),
        (lambda: launch("absent"), "no entry point `absent`"),
        (lambda: launch("count"), "takes 1 arguments, not 0"),
        (lambda: launch("count", integers(1), group_size=None), "give `group_size`"),
        (lambda: launch("count", integers(1), groups=0), "`groups` must be"),
        (lambda: launch("count", integers(1), groups=2**31, group_size=2), "a grid is limited"),
        (lambda: launch("count", integers(1), lds=-1), "-1 is out of range"),
        (lambda: launch("count", np.int32(1)), "takes 8 bytes, not 4"),
        (lambda: launch("count", 2**64), "no integer of 8 bytes"),
        (lambda: launch("count", integers(4)[::2]), "not C-contiguous"),
        (lambda: launch("count", integers(1).astype(">i4")), "dtype"),
        (lambda: launch("count", np.frombuffer(bytes(4), dtype=np.int32)), "argument 1, which is read-only"),
    ],
)
def test_a_wrong_launch_is_refused(call, text):
    with pytest.raises(wavesmith.Error, match=text) as caught:
        call()
    assert caught.value.kind == "options"


def test_a_bundle_runs_on_a_member_and_prints(capsys):
    source = (Path(__file__).parents[3] / "examples/hello.ll").read_text()
    objects = [wavesmith.compile(source, target, code_object_version=6).elf for target in ("gfx900", "gfx11-generic")]
    assert [elf[8] for elf in objects] == [4, 4]
    bundle = wavesmith.bundle(objects)
    wavesmith.run(bundle, [], groups=2, group_size=1, target="gfx1151")
    assert capsys.readouterr().out == "hello from workgroup 0\nhello from workgroup 1\n"
    with pytest.raises(wavesmith.Error, match="several targets"):
        wavesmith.run(bundle, [], group_size=1)
    with pytest.raises(wavesmith.Error, match="5 or 6"):
        wavesmith.compile(source, "gfx900", code_object_version=4)
