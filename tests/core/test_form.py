"""The kernels against the general form's NumPy statement."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from core.test_kernels import SETTINGS, plant, train

import esn_core
from esn_core import FormMember, Model, Scaling

FITTING = [one for one in SETTINGS if not one.squash]


@pytest.mark.parametrize("settings", FITTING)
@pytest.mark.parametrize("first", [[], [0], [0, 1]], ids=["primed", "half", "cold"])
@pytest.mark.parametrize("settle", [0, 7])
def test_both_kernels_compute_the_general_form(settings, first, settle):
    table = plant(120)
    training, data = train(replace(settings, settle=settle), table)
    member = training.member()
    initial = np.cos(np.arange(len(member.initial))) / 9
    initial[member.n_units : member.n_units + 2] = 0.0  # the offsets
    bounds = np.array([[-1.0, 9.0], [-9.0, 1.2]])
    member = replace(member, cold_settle=2 * settle, initial=initial, bounds=bounds)
    shown = table.copy()
    shown[80:, 2:] = shown[40:55, 3] = shown[0, 2 + np.array(first, int)] = np.nan
    expected = data.scaling.restore(member.form.run(*np.hsplit(data.scaling.apply(shown), 2)))

    for one in (member, FormMember("trained", member.form)):
        model = esn_core.from_bytes(esn_core.to_bytes(Model.of(one, data.scaling)))
        assert model.members[0].family == one.family
        outputs = model.simulate(table[:, :2], warmup=shown[:, 2:]).outputs
        np.testing.assert_allclose(outputs[1:], expected[1:], atol=1e-10)
        runs = model.free_runs(shown, [80], 40)
        np.testing.assert_allclose(runs[0], expected[80:], atol=1e-10)


def test_squashed_feedback_says_that_it_has_no_general_form():
    member = train(SETTINGS[2], plant(100))[0].member()
    with pytest.raises(ValueError, match="no general form"):
        _ = member.form


def test_a_member_cannot_be_edited_even_after_a_trip_to_a_worker():
    member = train(SETTINGS[1], plant(100))[0].member()
    for one in (member, pickle.loads(pickle.dumps(member, protocol=4))):
        for array in (one.readout, one.reservoir.weights, one.initial, one.form.A.data):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0


def test_a_warped_output_is_learned_on_its_own_scale():
    u = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    table = np.column_stack([u, 0.01 * np.sinh(5 + 4 * u[:, 0])])
    scaling = Scaling.learn(table, knee=np.array([0, 0, 0.01]))
    data = esn_core.TrainingSet([esn_core.Record(table, np.zeros(300, int))], 2, scaling)
    member = esn_core.Training(esn_core.Settings(n_units=0, ridge=1e-12), data).member()
    model = esn_core.from_bytes(esn_core.to_bytes(Model.of(member, scaling)))
    run = model.simulate(u, warmup=table[:20, 2])
    np.testing.assert_allclose(run.outputs[:, 0], table[:, 2], rtol=1e-8)
    np.testing.assert_allclose(model.free_runs(table, [20], 9)[0, :, 0], table[20:29, 2], rtol=1e-8)
