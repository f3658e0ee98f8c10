"""Changed data, settings or code never continue an old study, and nothing else starts a new one."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from runner.problems import SPACE, make_search

from studies import CMAES, GA
from studies._search._fingerprint import code_fingerprint, fingerprint

HELPERS = """
WEIGHT = 2
def weigh(x): return WEIGHT * x
def shift(x): return x + 10
def unused(): return 77
"""
SCRIPT = """
import dataclasses, functools, logging, math, threading
import numba, numpy as np
import edited_helpers

OFFSET, TABLE, NAMES = 0.5, np.arange(3), {"a", "b", "c"}
LOG, LOCK, UNUSED = logging.getLogger("score"), threading.Lock(), 88

@dataclasses.dataclass
class Model:
    gain: float = 1.25
    def apply(self, x): return self.gain * x ** 3

@numba.njit
def kernel(x): return x / 7

@functools.cache
def down(n): return down(n - 1) if n else 4.5

def make(power):
    def score(data, params, extra, floor=0.125):
        from edited_lazy import late
        with LOCK:
            LOG.debug("%s", NAMES)  # a comment
        parts = [edited_helpers.weigh(x) ** power for x in TABLE]
        return math.sin(sum(parts)) + OFFSET + Model().apply(1) + kernel(1) + down(2) + late()
    return score

score = functools.partial(make(power=6), extra="first")
"""
FILES = {"edited_helpers": HELPERS, "edited_lazy": "def late(): return 31", "edited": SCRIPT}


def fingerprint_after(old, new, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(f"{name}.py").write_text(text.replace(old, new))
    monkeypatch.syspath_prepend(os.getcwd())
    try:
        return code_fingerprint(__import__("edited").score)
    finally:
        for name in FILES:
            sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("+ OFFSET", "- OFFSET", True),
        ("= 0.5,", "= 0.6,", True),
        ("arange(3)", "arange(4)", True),
        ("math.sin", "math.cos", True),
        ("power=6", "power=5", True),
        ("0.125", "0.25", True),
        ('"first"', '"second"', True),
        ("WEIGHT = 2", "WEIGHT = 3", True),
        ("WEIGHT * x", "WEIGHT + x", True),
        ("** 3", "** 4", True),
        ("1.25", "1.5", True),
        ("x / 7", "x / 8", True),
        ("4.5", "5.5", True),
        ("return 31", "return 32", True),
        ("# a comment", "# another\n\n", False),
        ("88", "89", False),
        ("77", "78", False),
    ],
)
def test_an_edit_changes_the_fingerprint_if_it_can_change_the_score(old, new, matters, monkeypatch):
    assert old in "".join(FILES.values())
    before = fingerprint_after(old, old, monkeypatch)
    assert (fingerprint_after(old, new, monkeypatch) != before) == matters


def test_a_fingerprint_is_the_same_in_another_process(monkeypatch):
    here = fingerprint_after("", "", monkeypatch)
    script = (
        "import edited; edited.down(3); from studies._search._fingerprint import code_fingerprint;"
        "print(code_fingerprint(edited.score))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == here


@dataclass
class Record:
    rows: np.ndarray


def test_data_counts_by_its_contents():
    def values():
        long = np.zeros(100_000)
        nudged = long.copy()
        nudged[54_321] = 1e-300
        frame = pd.DataFrame({"u": [1.0, 2.0], "batch": ["a", "b"]})
        frames = [frame, frame.rename(columns={"u": "v"}), frame.assign(batch=["a", "c"])]
        arrays = [long, nudged, long.reshape(2, -1), long.view(int), np.ma.masked_equal(long, 0)]
        plain = [None, "None", 1, 1.0, True, ["a", "b"], ["ab"], [["a"], "b"], {"a": "b"}]
        return [*frames, frame[::-1], *arrays, Record(long), Record(nudged), *plain]

    prints = [fingerprint(value) for value in values()]
    assert prints == [fingerprint(value) for value in values()]
    assert len(set(prints)) == len(prints)
    assert fingerprint(np.eye(2, 3)) == fingerprint(np.asfortranarray(np.eye(2, 3)))


def test_a_file_counts_by_its_contents_and_an_open_one_is_refused():
    path = Path("data.csv")
    path.write_text("1")
    before = fingerprint({"file": path})
    path.write_text("2")
    assert fingerprint({"file": path}) != before
    with path.open() as file, pytest.raises(ValueError, match="changes cannot be seen"):
        fingerprint([file])


def test_everything_but_the_budget_names_the_study():
    search = make_search()
    changes = [
        {},
        {"data": 2.5},
        {"seed": 1},
        {"version": 2},
        {"version": None},
        {"genes": 2},
        {"patience": 5},
        {"penalty": 9},
        {"definition": {"horizon": 5}},
        {"space": SPACE | {"x": optuna.distributions.FloatDistribution(-5, 6)}},
        {"space": dict(reversed(SPACE.items()))},
        {"sampler": "tpe"},
        {"sampler": "tpe", "batch": 2},
        *({"sampler": s} for s in (CMAES(), CMAES(step=0.1), GA(), GA(elites=2))),
        *({"sampler": optuna.samplers.RandomSampler(seed)} for seed in (0, 1)),
    ]
    assert len({replace(search, **change).study_name for change in changes}) == len(changes)
    assert replace(search, trials=9, score=max, metric="m").study_name == search.study_name
    assert make_search(CMAES()).study_name == replace(search, sampler="cmaes").study_name
