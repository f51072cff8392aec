"""Triton with our stages. The conformance set `triton` holds more kernels against Triton's own binaries."""

from pathlib import Path

import pytest

START = f"""
import sys
sys.path.append({str(Path(__file__).parents[3] / "tests/support/src/triton")!r})
import numpy as np, triton, wavesmith
from kernels import BUILDS, gpu, source
random = np.random.default_rng(1)

def build(name, **options):
    return triton.compile(source(*BUILDS[name]), target=gpu(sys.argv[1]), options=options)

def launch(name, groups, *args):
    kernel = build(name)
    lanes, lds = kernel.metadata.warp_size * kernel.metadata.num_warps, kernel.metadata.shared
    statistics = wavesmith.run(
        kernel.kernel, [*args, None, None], kernel=kernel.name, groups=groups, group_size=lanes, lds=lds
    )
    assert not statistics.warnings
"""


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx1201"])
def test_kernels_agree_with_numpy(python, target):
    script = """
wavesmith.triton.install()
a, b, q, k, v = (random.uniform(-1, 1, shape).astype("f2") for shape in [(80, 96), (96, 112), *[(128, 64)] * 3])

out = np.zeros((80, 112), "f2")
launch("matmul_f16", (2, 2), out, a, b, 80, 112, 96)
np.testing.assert_allclose(out, a.astype("f4") @ b.astype("f4"), rtol=1e-3, atol=1e-4)

out = np.zeros_like(q)
launch("attention", 2, out, q, k, v, 0.5)
powers = np.tril(np.exp2(q.astype("f4") @ k.astype("f4").T * 0.5))
np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True) @ v.astype("f4"), atol=2e-3)

x, halves = random.integers(2**32, size=256, dtype="u4"), q[:4].ravel()
mixed, squares = np.zeros_like(x), np.zeros_like(halves)
launch("inline_assembly", 1, mixed, squares, x, halves)
assert (mixed == (x >> 7 | x << 25) ^ (np.bitwise_count(x) + np.arange(256))).all()
assert (squares == halves * halves).all()
"""
    python(START + script, target)


def test_the_cache_keeps_our_binaries_apart_from_llvms(python):
    script = """
for step in sys.argv[2:]:
    if step == "install":
        wavesmith.triton.install()
    else:
        kernel = build("add", enable_fp_fusion=False)
        ours = wavesmith.compile(kernel.asm["llir"], sys.argv[1]).elf
        assert (wavesmith.disassemble(kernel.kernel) == wavesmith.disassemble(ours)) == (step == "ours")
"""
    for steps in ["install ours", "llvm install ours", "llvm"]:
        python(START + script, "gfx1100", *steps.split())


def test_fusion_follows_the_option(python):
    script = """
wavesmith.triton.install()
for fuses in False, True:
    assert ("v_fma" in build("recurrence", enable_fp_fusion=fuses).asm["amdgcn"]) == fuses
"""
    python(START + script, "gfx1100")
