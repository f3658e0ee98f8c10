"""numba's cache saves time, and no state of it breaks a call."""

import importlib
import re
import sys
from pathlib import Path
from unittest.mock import Mock

import numba
import numpy as np
import pytest

from esn_core import _compiled
from processes._simulators._penicillin import _kernel as penicillin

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


def test_the_simulators_kernel_survives_a_damaged_or_read_only_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def rises(a, b, c, d, e):
        return a[0, 0] < e[0, 0]

    def was_cached():
        kernel = penicillin.compiled(rises)
        assert kernel(*np.arange(5.0).reshape(5, 1, 1))
        return bool(kernel.stats.cache_hits)

    assert [was_cached(), was_cached()] == [False, True]
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.TemporaryFile", Mock(side_effect=PermissionError("read-only")))
        assert not was_cached()
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:100])
    assert not was_cached()


def test_no_other_kernel_uses_numbas_own_cache():
    for package in ("esn_core", "processes", "studies"):
        for path in set((ROOT / package).rglob("*.py")) - {Path(penicillin.__file__).resolve()}:
            assert not re.search(r"\bcache=True", path.read_text("utf-8")), path
