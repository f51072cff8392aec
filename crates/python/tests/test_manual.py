"""Each example of the manual runs as it stands."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs/python.md").read_text()
COMPILE_AND_RUN, TINYGRAD, TRITON = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_compile_and_run(python):
    printed = python(COMPILE_AND_RUN)
    assert "s_endpgm" in printed
    assert "\ninvalid 9 10 " in printed


def test_tinygrad(python):
    check = "assert set(map(emulated_gpu.is_ours, emulated_gpu.launched)) == {True}"
    python(f"import emulated_gpu\n{TINYGRAD}\n{check}", DEV="AMD::gfx1100")


def test_triton(python):
    python(TRITON)
