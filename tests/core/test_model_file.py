import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import esn_core
from esn_core import Intervals, leads

U = np.random.default_rng(0).normal(size=(300, 2))
Y = np.tanh(U[:, 0]) + np.roll(U[:, 1], 1)


@pytest.fixture
def saved():
    esn = esn_core.ESN(n_units=21, input_lags=2, direct_ridge=1.0, ridge=1e-2).fit(U, Y)
    esn.save("model.esn")
    return esn


def rewrite(change):
    with np.load("model.esn") as archive:
        arrays = dict(archive)
    change(arrays)
    np.savez(buffer := io.BytesIO(), **arrays)
    Path("model.esn").write_bytes(buffer.getvalue())


def test_a_reloaded_model_predicts_exactly_the_same(saved):
    model = esn_core.load("model.esn")
    np.testing.assert_array_equal(model.predict(U), saved.predict(U))
    state = saved.simulate(U[:50], warmup=Y[:20]).state
    np.testing.assert_array_equal(
        model.simulate(U[50:], state=state).outputs, saved.simulate(U, warmup=Y[:20]).outputs[50:]
    )
    assert [path.name for path in Path().iterdir()] == ["model.esn"]


def test_loading_imports_neither_scikit_learn_nor_optuna(saved):
    code = (
        "import sys, esn_core; esn_core.load('model.esn').predict([[0.0, 1.0]]);"
        "assert not {'sklearn', 'optuna', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_damage_anywhere_is_reported_or_harmless(saved):
    whole, rng = Path("model.esn").read_bytes(), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(len(whole), size=150):
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for content in (flipped, whole[:place]):
            Path("bad.esn").write_bytes(content)
            try:
                model = esn_core.load("bad.esn")
            except ValueError as error:
                refused += "bad.esn is damaged" in str(error)
            else:
                np.testing.assert_array_equal(model.predict(U), saved.predict(U))
    assert refused > 200


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("member0.offsets", lambda old: old + 21),
        ("member0.taps", lambda old: old + 5),
        ("member0.drive", lambda old: old[:, :-1]),
        ("member0.readout", lambda old: old * np.nan),
        ("shares", lambda old: np.array([{"pickled": 1}])),
    ],
)
def test_arrays_that_do_not_fit_are_refused(saved, name, value):
    rewrite(lambda arrays: arrays.update({name: value(arrays[name])}))
    with pytest.raises(ValueError, match="damaged or is not a model file"):
        esn_core.load("model.esn")


def test_a_later_format_asks_for_an_upgrade(saved):
    def bump(arrays):
        header = json.loads(arrays["header"].tobytes()) | {"version": 99}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)

    rewrite(bump)
    with pytest.raises(ValueError, match="upgrade esn-studies"):
        esn_core.load("model.esn")


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = Path("model.esn").read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        esn_core.ESN(n_units=3).fit(U, Y).save("model.esn")
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_leads_count_rows_since_the_last_measurement():
    measured = np.array([[0, 1, 0, 0, 1, 1, 0]], bool).T
    assert leads(measured, np.array([-1.0]))[:, 0].tolist() == [-1, -2, 1, 2, 3, 1, 1]


def test_intervals_follow_an_error_that_grows_like_a_random_walk():
    errors = np.random.default_rng(0).normal(size=(400, 200)).cumsum(axis=1).reshape(-1, 1)
    lead = np.tile(np.arange(1.0, 201), 400)[:, None]
    intervals = Intervals.calibrate(errors, lead, np.array([0.5]), np.array([np.inf]))
    asked = np.array([[1.0], [10], [100], [800]])
    np.testing.assert_allclose(intervals.half_widths(asked), 1.645 * asked**0.5, rtol=0.15)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header.update(inputs=[7]),
        lambda header: header.update(outputs=["a", "b"]),
        lambda header: header.update(members=1e400),
        lambda header: header["info"].update(warmup="many"),
        lambda header: header["info"].update(unseen={}),
        lambda header: header["info"].pop("horizon"),
    ],
)
def test_an_edited_header_is_refused(version, edit):
    def change(arrays):
        edit(header := json.loads(arrays["header"].tobytes()))
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)

    content = (Path(__file__).parents[1] / "stored" / "v1" / "model.esn").read_bytes()
    migrated = esn_core.to_bytes(esn_core.from_bytes(content))
    Path("model.esn").write_bytes(content if version == 1 else migrated)
    rewrite(change)
    with pytest.raises(ValueError, match="damaged or is not a model file"):
        esn_core.load("model.esn")
