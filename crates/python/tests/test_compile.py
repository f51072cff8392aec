"""Compiling, assembling, errors and threads."""

import importlib.metadata
import json
import pickle
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import wavesmith

ROOT = Path(__file__).parents[3]
SAXPY = (ROOT / "examples/saxpy.ll").read_text()
SHADER = (ROOT / "examples/scale.comp.spv").read_bytes()


def test_each_target_compiles_and_assembles_its_listing():
    assert {"gfx803", "gfx1201"} < set(wavesmith.targets())
    for target in wavesmith.targets():
        output = wavesmith.compile(SHADER if target.startswith("gfx6") else SAXPY, target)
        again = wavesmith.assemble(output.assembly, target)
        # As llvm-mc does, the assembler adds an empty key to PAL's metadata.
        assert wavesmith.disassemble(again).replace("    .registers: {}\n", "") == wavesmith.disassemble(output.elf)


def test_text_as_users_save_it():
    saved = b"\xef\xbb\xbf" + SAXPY.rstrip().replace("\n", "\r\n").encode()
    sources = [SAXPY, saved, saved.decode(), bytearray(saved)]
    assert len({wavesmith.compile(source, "gfx1100").elf for source in sources}) == 1


def test_options_and_statistics():
    both = SAXPY + SAXPY.replace("@saxpy", "@other")
    assert [entry.name for entry in wavesmith.compile(both, "gfx1100").entry_points] == ["saxpy", "other"]
    output = wavesmith.compile(both, "gfx1100:wave64", entry="other", opt_level=0, max_vgprs=24)
    (entry,) = output.entry_points
    assert (entry.name, entry.stage, entry.wave_size, output.target) == ("other", "kernel", 64, "gfx1100:wave64")
    assert 0 < entry.vgprs <= 24 and entry.code_bytes >= 4 * entry.instructions > 0
    kinds = "valu salu vector_memory scalar_memory lds exports branches waits delays other".split()
    assert sum(getattr(entry, kind) for kind in kinds) == entry.instructions and entry.vector_memory == 3
    assert entry.cycles > entry.issue_cycles > entry.loop_cycles == 0
    assert (output.warnings, output.pipeline) == ([], None)


def test_spirv_takes_its_pipeline_and_constants():
    output = wavesmith.compile(SHADER, "gfx1030")
    description = json.loads(output.pipeline)
    assert wavesmith.compile(SHADER, "gfx1030", pipeline=output.pipeline).elf == output.elf
    description["layout"]["sets"][0]["bindings"][0]["offset"] = 256
    assert wavesmith.compile(SHADER, "gfx1030", pipeline=json.dumps(description)).elf != output.elf
    assert wavesmith.compile(SHADER, "gfx1030", constants={7: 0.5}).elf != output.elf


@pytest.mark.parametrize(
    ("call", "kind", "line", "text"),
    [
        (lambda: wavesmith.compile(SAXPY.replace("%sum,", "%total,"), "gfx1100"), "invalid", 10, "total"),
        (lambda: wavesmith.compile("#version 450", "gfx1100"), "unsupported", None, "glslangValidator"),
        (lambda: wavesmith.compile(SAXPY, "gfx1250"), "options", None, "gfx1250"),
        (lambda: wavesmith.compile(SHADER, "gfx1100", pipeline="["), "options", None, "pipeline"),
        (lambda: wavesmith.assemble("s_nop 0\nv_nothing v0\n", "gfx1100"), "invalid", 2, "v_nothing"),
        (lambda: wavesmith.disassemble(b"\x7fELF"), "invalid", None, "ELF"),
    ],
)
def test_errors_carry_kind_and_place(call, kind, line, text):
    with pytest.raises(wavesmith.Error, match=text) as caught:
        call()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.line, str(error)) == (kind, line, str(caught.value))
    assert (error.column is None) == (line is None)


def test_bitcode_gives_what_its_text_does_and_errors_name_the_function():
    folder = ROOT / "crates/llvm/tests/reader/bitcode"
    text, bitcode = (wavesmith.compile((folder / name).read_bytes(), "gfx1100") for name in ["llvm15.ll", "llvm15.bc"])
    assert text.elf == bitcode.elf
    with pytest.raises(wavesmith.Error, match=r"`@quadruple`, byte \d+: the type `fp128`") as caught:
        wavesmith.compile((folder / "refused.bc").read_bytes(), "gfx1100", entry="quadruple")
    assert pickle.loads(pickle.dumps(caught.value)).symbol == "quadruple"


def test_a_path_is_not_taken_for_contents():
    with pytest.raises(TypeError, match="contents"):
        wavesmith.compile(ROOT / "examples/saxpy.ll", "gfx1100")


MANY = "".join(SAXPY.replace("@saxpy", f"@k{number}") for number in range(500))
SPIN = "define amdgpu_kernel void @spin() {\n br label %l\nl:\n call void @llvm.amdgcn.s.sleep(i32 1)\n br label %l\n}"


def spin():
    with pytest.raises(wavesmith.Error, match="endless loop"):
        wavesmith.run(SPINNING, [], group_size=1, step_limit=2_000_000)


SPINNING = wavesmith.compile(SPIN, "gfx1100")
LISTING = wavesmith.compile(MANY, "gfx1100").assembly


@pytest.mark.parametrize(
    "work", [lambda: wavesmith.compile(MANY, "gfx1100"), lambda: wavesmith.assemble(LISTING, "gfx1100"), spin]
)
def test_other_threads_run_meanwhile(work):
    events, interval = [], sys.getswitchinterval()
    worker = threading.Thread(target=lambda: (work(), events.append("worker")))
    # No thread loses the GIL now unless it gives it up.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        events.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["main", "worker"]


def test_threads_get_the_same_bytes():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: wavesmith.compile(SAXPY, "gfx1201").elf, range(64)))) == 1


def test_the_wheel_is_abi3_and_typed():
    wheel = importlib.metadata.distribution("wavesmith")
    assert wheel.version == wavesmith.__version__
    assert "-abi3-" in wheel.read_text("WHEEL")
    assert {"py.typed", "_native.pyi"} < {file.name for file in wheel.files}


def test_both_project_files_describe_one_package():
    outer, inner = (tomllib.loads((ROOT / path / "pyproject.toml").read_text()) for path in [".", "crates/python"])
    for project in outer, inner:
        maturin = project["tool"]["maturin"]
        project["tool"] = {key: maturin[key] for key in maturin.keys() - {"manifest-path", "python-source"}}
    assert outer == inner


def test_threads_share_a_library():
    library = wavesmith.Library("define i32 @seven() { ret i32 1234567 }", "seven.ll")
    kernel = """declare i32 @seven()
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      %x = call i32 @seven()
      store i32 %x, ptr addrspace(1) %out
      ret void
    }"""
    with ThreadPoolExecutor(2) as pool:
        outputs = pool.map(lambda it: wavesmith.compile(kernel, it, libraries=[library]), ["gfx900", "gfx1201"])
    assert all(hex(1234567) in output.assembly for output in outputs)
    assert "seven@gotpcrel32" in wavesmith.compile(kernel, "gfx900", allow_undefined=True).assembly
    with pytest.raises(wavesmith.Error, match="defined twice") as raised:
        wavesmith.compile(kernel, "gfx900", libraries=[library, library])
    assert pickle.loads(pickle.dumps(raised.value)).library == "seven.ll"
    with pytest.raises(wavesmith.Error, match="ocml.bc"):
        wavesmith.Library.device_libraries(ROOT / "docs")


def test_a_ray_tracing_pipeline_gives_its_handles():
    shaders = [(ROOT / f"examples/room/room.{stage}.spirv").read_bytes() for stage in ("rgen", "rchit", "rmiss")]
    inlined = wavesmith.compile(shaders, "gfx1100")
    assert inlined.ray_stack_bytes == [0, 0, 0]
    assert inlined.ray_handles(1 << 40) == [number.to_bytes(32, "little") for number in (1, 2, 3)]
    called = wavesmith.compile(shaders, "gfx1100", pipeline='{"rays": {"inline": false}}')
    assert all(int.from_bytes(handle, "little") > 1 << 40 for handle in called.ray_handles(1 << 40))
    assert wavesmith.compile(SAXPY, "gfx1100").ray_handles(0) is None


def test_a_list_of_shaders_is_linked_with_constants_for_each():
    folder = ROOT / "crates/cli/tests/cli/shaders"
    vertex, fragment, pair = ((folder / f"{name}.spv").read_bytes() for name in ("red.vert", "green.frag", "pair"))
    output = wavesmith.compile([vertex, fragment], "gfx1100")
    assert [(it.stage, it.hardware_stage) for it in output.entry_points] == [("vertex", "gs"), ("fragment", "ps")]

    def code(first, second, common):
        stages = [
            wavesmith.Shader(pair, stage="vertex", constants=first),
            wavesmith.Shader(pair, entry="fs", constants=second),
        ]
        return wavesmith.compile(stages, "gfx1100", constants=common).elf

    three, five = {0: 3.0}, {0: 5.0}
    assert code(three, None, five) == code(None, five, three) != code(five, three, None)

    with pytest.raises(wavesmith.Error, match="`pixel` is no stage"):
        wavesmith.Shader(pair, stage="pixel")
    with pytest.raises(wavesmith.Error, match="vertex"):
        wavesmith.compile([vertex, vertex], "gfx1100")


def test_a_cache_key_follows_its_arguments_in_any_process(python):
    keys = [
        wavesmith.cache_key(SHADER, "gfx1100"),
        wavesmith.cache_key(SHADER, "gfx1101"),
        wavesmith.cache_key(SAXPY, "gfx1100"),
        wavesmith.cache_key(SHADER, "gfx1100", constants={7: 1.0}),
        wavesmith.cache_key([wavesmith.Shader(SHADER, constants={7: 1.0})], "gfx1100"),
        wavesmith.cache_key(SAXPY, "gfx1100", libraries=[wavesmith.Library("define void @f() { ret void }")]),
    ]
    assert len(set(keys)) == len(keys) and {len(key) for key in keys} == {64}
    assert python(f"import wavesmith; print(wavesmith.cache_key({SHADER!r}, 'gfx1100'))").strip() == keys[0]
