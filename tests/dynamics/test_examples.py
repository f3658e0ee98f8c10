"""The two control examples, run as the manual says, against the simulated tank."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from test_docs import blocks, commands

from studies._cli import main

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "control.md"


def test_the_page_can_be_followed_and_the_mpc_tracks_better_than_the_pi(monkeypatch, capsys):
    pytest.importorskip("control")
    for line in commands(PAGE):
        small = ["--trials=10", "--workers=1", "--family=reservoir"] if line[0] == "fit" else []
        assert main(line + small) == 0, line
    names = {}
    for program in blocks(PAGE, "python"):
        exec(program, names)

    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr("sys.argv", ["example", "tank.esn"])
    capsys.readouterr()
    pi, mpc = (
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        for name in ("tune_pi.py", "mpc.py")
    )
    of_pi, of_mpc, _ = map(float, re.findall(r"error.*: ([\d.]+) cm", capsys.readouterr().out))
    assert of_mpc < 0.8 * of_pi

    wanted = pi["SET_POINTS"]
    settled = np.flatnonzero(np.diff(wanted)) - 25  # before the MPC sets off for the next one
    for controller in (pi["PI"](pi["proportional"], pi["integral"]), mpc["MPC"](mpc["model"])):
        assert np.abs(pi["close_loop"](controller) - wanted)[settled].max() < 0.3
