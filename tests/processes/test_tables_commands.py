"""`esn predict` and `--test` read a later file as the model's own was read."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import esn_core
from studies._cli import main


def export(path, *, seed, unit="m3/h", modes=("A", "B")):
    """Write a long export with a flow and a mode that are logged on change, and a marker."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(3, 25, 30)
    flow, mode = np.repeat(rng.normal(size=30), lengths), np.repeat(modes * 15, lengths[::-1])
    level = lfilter([0.2], [1, -0.8], flow + (mode == "B")) + rng.normal(0, 0.01, len(flow))
    level[40] = -9999
    wide = pd.DataFrame({"flow": flow, "mode": mode, "level": level})
    wide = wide.where(wide != wide.shift())
    wide["time"] = pd.date_range("2024-03-01", periods=len(flow), freq="min")
    lines = wide.melt("time", var_name="tag").dropna()
    lines.assign(unit=lines["tag"].map({"flow": unit})).to_csv(path, index=False)
    return len(flow)


def test_a_model_remembers_how_its_log_was_read(capsys):
    export("log.csv", seed=0)
    rows = export("new.csv", seed=1, unit="m³/hr")
    export("litres.csv", seed=1, unit="l/s")
    export("other.csv", seed=1, modes=("A", "C"))
    fit = ["fit", "log.csv", "--inputs", "flow,mode", "--outputs", "level", "--missing", "-9999"]
    assert main([*fit, "--trials", "2", "--workers", "1", "--out", "model.esn"]) == 0
    assert "give --no-hold flow" in capsys.readouterr().err

    assert main(["predict", "model.esn", "new.csv", "--out", "out.csv", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["errors"]["rmse"]["level"] < 0.05
    assert "`" not in " ".join(printed["notes"])
    assert len(Path("out.csv").read_text().splitlines()) == rows + 1

    for file, cause in (("litres.csv", "in l/s, but m3/h"), ("other.csv", "unknown mode")):
        for command in (["predict", "model.esn", file], [*fit, "--check", "--test", file]):
            assert main(command) == 2
            assert cause in capsys.readouterr().err

    model, frame = esn_core.load("model.esn"), pd.DataFrame({"flow": 0.5, "Mode": list("ABb")})
    indicators = np.array([[0.5, 0], [0.5, 1], [0.5, 1]])
    np.testing.assert_array_equal(model.predict(frame), model.predict(indicators))
    with pytest.raises(ValueError, match="unknown mode 'C'"):
        model.predict(frame.assign(Mode="C"))
