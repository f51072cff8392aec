"""tinygrad's own renderer and runtime, with our compiler and our emulator."""

import sysconfig

import pytest

START = """
import emulated_gpu, numpy as np, re, wavesmith
from emulated_gpu import is_ours, launched
from tinygrad import Device, Tensor, nn
random = np.random.default_rng(1)
"""
TARGETS = pytest.mark.parametrize("target", ["gfx950", "gfx1100", "gfx1201"])


@TARGETS
def test_a_small_model_agrees_with_numpy(python, target):
    script = """
wavesmith.tinygrad.install()
shapes = [(4, 2, 10, 10), (6, 2, 3, 3), (96, 10)]
images, filters, weights = (random.normal(size=shape).astype("f4") for shape in shapes)
labels = np.eye(10, dtype="f4")[[3, 1, 4, 1]]

windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
maps = np.einsum("bcyxij,fcij->bfyx", windows, filters).clip(min=0).reshape(4, 6, 4, 2, 4, 2).max(axis=(3, 5))
features = maps.reshape(4, 96)
features = (features - features.mean(1, keepdims=True)) / np.sqrt(features.var(1, keepdims=True) + 1e-5)
logits = features @ weights
expected = logits - np.log(np.exp(logits).sum(1, keepdims=True))

learned = Tensor(weights)
result = (Tensor(images).conv2d(Tensor(filters)).relu().max_pool2d().flatten(1).layernorm() @ learned).log_softmax()
(gradient,) = (-result * Tensor(labels)).sum().gradient(learned)
Tensor.realize(result, gradient)
np.testing.assert_allclose(result.numpy(), expected, atol=1e-4)
np.testing.assert_allclose(gradient.numpy(), features.T @ (np.exp(expected) - labels), atol=1e-4)

from tinygrad.engine import worker
assert worker.worker_pool and len(launched) > 5 and all(map(is_ours, launched))
assert "libLLVM" not in open("/proc/self/maps").read()
"""
    python(START + script, DEV=f"AMD::{target}", PARALLEL="2")


@TARGETS
def test_a_half_matmul_uses_the_matrix_instructions(python, target):
    script = """
wavesmith.tinygrad.install()
a, b = (random.uniform(-1, 1, shape).astype("f2") for shape in [(64, 96), (96, 128)])
result = (Tensor(a) @ Tensor(b)).numpy()
np.testing.assert_allclose(result, a.astype("f4") @ b.astype("f4"), rtol=1e-3, atol=1e-4)
assert is_ours(launched[-1]) and re.search(r"v_(wmma|mfma)_f32_16x16x\\d+_f16", wavesmith.disassemble(launched[-1]))
"""
    python(START + script, DEV=f"AMD:LLVM:{target}")


def test_no_cache_mixes_our_binaries_with_llvms(python):
    script = """
import sys
for step in sys.argv[1:]:
    if step == "install":
        wavesmith.tinygrad.install()
    else:
        assert (Tensor([1, 2]) * 3).tolist() == [3, 6]
        assert is_ours(launched[-1]) == (step == "ours")
"""
    # tinygrad does not look for so new an LLVM by itself.
    llvm = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libLLVM-22.so"
    for steps in ["install ours", "llvm install ours", "llvm"]:
        python(START + script, *steps.split(), DEV="AMD:LLVM:gfx1100", LLVM_PATH=llvm)


def test_a_refusal_is_a_compile_error(python):
    script = """
import pytest
from tinygrad.device import CompileError
wavesmith.tinygrad.install()
with pytest.raises(CompileError, match="wavesmith: .*gfx1250"):
    (Tensor([1, 2]) * 3).realize()
"""
    python(START + script, DEV="AMD:LLVM:gfx1250")
