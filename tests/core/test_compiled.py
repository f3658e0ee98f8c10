"""numba's cache saves time, and no state of it breaks a call."""

import importlib
import re
import sys
from pathlib import Path

import numba
import pytest

from esn_core import _compiled

ROOT = Path(__file__).resolve().parents[2]
SOURCE = "from esn_core import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Defines a kernel afresh, as a new process would, and says whether the cache had it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kernel.py").write_text(SOURCE)

    def call():
        double = importlib.import_module("kernel").double
        assert double(2) == 4
        del sys.modules["kernel"]
        return bool(double.stats.cache_hits)

    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 5, 100])
def test_a_truncated_file_is_replaced(call, tmp_path, suffix, kept):
    assert not call()
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [call(), call()] == [False, True]


def test_nothing_needs_to_be_writable(call, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError("read-only")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # how numba tries a folder
    assert [call(), call()] == [False, False]


def test_a_change_in_code_that_is_taken_in_compiles_again(call, monkeypatch):
    assert [call(), call()] == [False, True]
    monkeypatch.setattr(_compiled, "_shared_digest", lambda: "another release")
    assert not call()


def test_no_kernel_uses_numbas_own_cache():
    for package in ("esn_core", "processes", "studies"):
        for path in (ROOT / package).rglob("*.py"):
            assert not re.search(r"\bcache=True", path.read_text("utf-8")), path
