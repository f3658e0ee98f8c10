"""`esn update`, and the corrections that it is made of."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from core.test_kernels import plant
from deployment.handmade import log, models, tuned

import esn_core
import studies
from esn_core import Model
from studies._cli import main

INPUTS = plant(60)[:, :2]


def error(model, **change):
    return studies.validate(model, log(9, 1500, **change)).summary["errors"]["rmse"]["level"]


@pytest.mark.parametrize("kind", ["linear", "trained"])
def test_rescaling_is_a_change_of_units(kind):
    model, shifts, gains = models()[kind], np.array([0.1, -0.2, 0.3, 0]), np.array([2, 1, 0.5, 1.2])
    new = esn_core.rescaled(model, shifts, gains, move_bounds=False)
    old = np.c_[INPUTS, model.predict(INPUTS)]
    moved = model.scaling.restore(gains * model.scaling.apply(old) + shifts)
    np.testing.assert_allclose(new.predict(moved[:, :2]), moved[:, 2:], atol=1e-12)


@pytest.mark.parametrize("move", [False, True])
def test_a_bound_stays_or_moves_with_its_output(move):
    model = models()["reservoir"]
    new = esn_core.rescaled(model, np.zeros(4), np.array([1, 1, 1.5, 1]), move_bounds=move)
    lowest = model.scaling.apply(np.c_[INPUTS, new.predict(INPUTS)])[:, 2].min()
    assert lowest == pytest.approx(-1.5 if move else -1.0)


def test_a_change_of_speed_keeps_steady_states_and_dead_times():
    model = models()["linear"]
    slow = Model.of(esn_core.at_speed(model.members[0], 0.5), model.scaling)
    step = np.c_[np.zeros(400), np.arange(400) >= 200]
    before, after = model.predict(step), slow.predict(step)
    np.testing.assert_allclose(after[[199, 203, -1]], before[[199, 203, -1]], atol=1e-9)
    assert abs(after[204] - after[203]).max() > 1e-6
    assert abs(after[208] - after[-1]).sum() > abs(before[208] - before[-1]).sum()


def test_a_readout_adds_to_a_free_run_what_the_probe_shows():
    model = models()["trained"]
    member = model.members[0]
    extra = np.random.default_rng(0).normal(size=(2, member.form.C.shape[1]))
    traced = esn_core.probe(member, model.scaling).predict(INPUTS)
    np.testing.assert_allclose(traced[:, :2], model.predict(INPUTS), atol=1e-12)
    changed = Model.of(esn_core.with_readout(member, extra), model.scaling)
    added = model.scaling.spread[2:] * (traced[:, 2:] @ extra.T)
    np.testing.assert_allclose(changed.predict(INPUTS), traced[:, :2] + added, atol=1e-10)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"gain": 1.25}, "the gain of 'level' by +2"),
        ({"offset": -0.3}, "the offset of 'level' by -0."),
        ({"pole": 0.85}, "the speed by -"),
        ({"bend": 0.3}, "the readout"),
    ],
)
def test_a_changed_plant_gets_its_error_back(change, named):
    done = studies.update(tuned(), log(1, 500, **change))
    assert named in done.outcome
    assert error(done.model, **change) < 1.5 * error(tuned()) < error(tuned(), **change)
    later = log(8, **change)
    assert studies.validate(done.model, later).summary["errors"]["coverage"]["level"] > 0.8
    assert np.abs(done.model.predict(later) - later[["level"]])[50:].mean().item() < 0.02


@pytest.mark.parametrize("change", [{}, {"gain": 1.25}])
def test_the_range_that_the_new_rows_do_not_visit_is_not_forgotten(change):
    new = studies.update(tuned(), log(1, 500, span=(0.1, 0.7), **change)).model
    assert error(new, **change) < 1.5 * error(tuned())
    assert not new.simulate(log(2, span=(-0.8, -0.2), **change)).extrapolated[20:].any()


def test_a_change_far_beyond_the_models_range_is_followed():
    change = {"gain": 1.25, "offset": 500.0}
    assert error(studies.update(tuned(), log(1, 500, **change)).model, **change) < 1.5 * error(
        tuned()
    )


def test_rows_from_before_the_change_are_left_out():
    table = log(1, 1000, gain=1 + 0.25 * (np.arange(1000) >= 500))
    with pytest.warns(UserWarning, match="changed at about row 5"):
        new = studies.update(tuned(), table).model
    assert error(new, gain=1.25) < 1.5 * error(tuned())


def test_a_change_that_is_over_by_the_last_rows_keeps_the_old_model():
    done = studies.update(tuned(), log(1, 500, gain=1 + 0.25 * (np.arange(500) < 400)))
    assert done.summary["kept"] == "old"
    assert done.summary["old"]["rmse"]["level"] < done.summary["new"]["rmse"]["level"]
    np.testing.assert_array_equal(done.model.predict(log(2)), tuned().predict(log(2)))


def test_more_noise_widens_the_intervals_and_loses_the_trust():
    noisy = [
        log(seed, offset=np.random.default_rng(9 - seed).normal(0, 0.1, 600)) for seed in (1, 2)
    ]
    new = studies.update(tuned(), noisy[0]).model
    summary = studies.validate(new, noisy[1]).summary
    assert 0.85 < summary["errors"]["coverage"]["level"] < 0.99
    assert summary["stated"]["rmse"]["level"] == pytest.approx(0.1, rel=0.15)
    assert new.info["trusted"] == {"level": False}


def test_the_command_records_the_parent_and_spares_its_file(capsys):
    tuned().save("m.esn")
    old = Path("m.esn").read_bytes()
    log(1, 500, gain=1.25).to_csv("new.csv")
    line = ["update", "m.esn", "new.csv", "--out"]
    assert main([*line, "m.esn"]) == main([*line, "new.csv", "--overwrite"]) == 2
    assert main([*line, "new.esn", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["kept"] == "new"
    assert Path("m.esn").read_bytes() == old
    [record] = esn_core.load("new.esn").info["updates"]
    assert record["parent"] == hashlib.sha256(old).hexdigest()
    assert main(["report", "new.esn"]) == main(["validate", "new.esn", "new.csv"]) == 0
    assert "learned from this data" in capsys.readouterr().err
    assert main([*line, "m.esn", "--overwrite"]) == 0
    assert Path("m.esn").read_bytes() == Path("new.esn").read_bytes()


def test_an_output_that_is_not_measured_is_left_as_it_is():
    stated = {key: {"level": 0.01, "purity": 0.01} for key in ("mse", "rmse", "nrmse", "points")}
    model = replace(models()["mixed"], info={"unseen": stated, "warmup": 5, "horizon": 50})
    table = pd.DataFrame(plant(400)[:, :2], columns=model.inputs)
    before = model.predict(table)
    done = studies.update(model, table.assign(level=1.25 * before[:, 0]))
    np.testing.assert_allclose(done.model.predict(table), before * [1.25, 1], atol=0.02)
    assert "purity: not judged" in repr(studies.validate(done.model, table.assign(level=1.0)))


@pytest.mark.filterwarnings("ignore:The model learned")
def test_a_model_of_the_first_release_is_validated_updated_and_exported():
    folder = Path(__file__).parents[1] / "stored" / "v1"
    model, table = esn_core.load(folder / "model.esn"), pd.read_csv(folder / "log.csv")
    table[list(model.outputs)] *= 1.25
    new = esn_core.from_bytes(esn_core.to_bytes(studies.update(model, table).model))
    assert [studies.validate(one, table).holds for one in (model, new)] == [False, True]
    assert len(esn_core.export(new, "unit", to="c").files) == 3
