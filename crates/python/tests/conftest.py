"""These tests are for the installed package. Those of tinygrad and Triton need them on `PYTHONPATH`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new process, because `install()` cannot be undone. A test's scripts share their caches."""

    def run(script, *args, **environment):
        (tmp_path / "script.py").write_text(script)
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        caches = {"CACHEDB": str(tmp_path / "tinygrad.db"), "TRITON_CACHE_DIR": str(tmp_path / "triton")}
        ended = subprocess.run(
            [sys.executable, "script.py", *args],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, **caches, **environment},
            capture_output=True,
            text=True,
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return run
