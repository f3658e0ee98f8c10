import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import studies
from studies._api._catalogue import experiment_named
from studies._api._table import TableSource
from studies._methods._compare import _declare
from studies._methods.baselines._fitting import Design, fit
from studies._methods.baselines._lstm import BRIEF, LONG

SMALL = {"hidden": 3, "input_lags": 1, "output_lags": 2, "horizon": 1, "epochs": 3}


@pytest.fixture
def runner():
    with studies.Runner(workers=1, progress=False) as runner:
        yield runner


def paper_fnn(runner, name):
    experiment = experiment_named(name)
    return experiment.methods["paper"]["fnn"](runner, experiment, studies.Choices()).search


@pytest.mark.parametrize("warmup", [None, 10])
def test_free_runs_see_the_warmup_and_no_later_measurement(runner, warmup):
    folds, _ = paper_fnn(runner, "conic-tank").data
    networks = fit((folds, Design("fnn", 0, tuned=False)), SMALL)
    [(_, network)], table, starts = networks.parts, folds.tables[0][:90], np.array([5, 30, 70])
    runs = networks.free_runs(table, starts, 20, warmup)
    for start, run in zip(starts, runs, strict=True):
        shown = np.where(np.arange(90)[:, None] < start, table[:, 1:], np.nan)
        assert run == pytest.approx(network.simulate(table[:, :1], shown)[start : start + 20])
    fed = networks.free_runs(table, starts[:1], 20, warmup, use_measured=True)
    assert fed[0] == pytest.approx(network.simulate(table[:, :1], table[:, 1:])[5:25])


def test_the_papers_fnn_for_penicillin_is_one_network_an_output_without_feedback(runner):
    search = paper_fnn(runner, "penicillin")
    networks = fit(search.data, {**search.sampler.points[0], "epochs": 2})
    assert [network.layers.second.shape[1] for _, network in networks.parts] == [1, 1]
    assert [network.encoding.width for _, network in networks.parts] == [5, 5]
    train = np.concatenate(search.data[0].tables[:8])
    assert networks.parts[1][1].encoding.output_mean == pytest.approx(train[:, -1].mean())


@pytest.mark.parametrize("method", ["fnn", "lstm"])
def test_a_tuned_network_learns_a_nonlinear_plant_with_dead_time(runner, method):
    if method == "lstm":
        pytest.importorskip("optax")
    u = np.random.default_rng(0).uniform(0, 2, 200).repeat(4)
    y = lfilter([0] * 12 + [0.3], [1, -0.7], u**2)
    table = TableSource(data=pd.DataFrame({"u": u, "y": y}), inputs="u", outputs="y")
    found = studies.compare(
        runner,
        table.experiment(),
        methods=[method, "linear"],
        seeds=1,
        choices=studies.Choices(trials=1),
    )
    assert found.errors(method, "y")[0] < 0.3 * found.errors("linear", "y")[0]
    assert runner.storage.outcome(found.studies[method][0]).complete


@pytest.mark.parametrize(("protocol", "brief"), [("paper", 2), ("tuned", 6)])
def test_an_lstm_study_ends_with_long_trainings(runner, protocol, brief):
    method = _declare(runner, experiment_named("mackey-glass"), protocol, "lstm", studies.Choices())
    points = method.search.sampler.points
    assert [point["updates"] for point in points] == [BRIEF] * brief + [LONG] * 2
    assert all({**point, "updates": BRIEF} in points for point in points)
    assert len({(point["hidden"], point["horizon"]) for point in points[brief:]}) == 2


def test_the_untuned_network_does_not_diverge_on_a_clean_series(runner):
    choices = studies.Choices(seed=10)  # at whose start the search's ridge is too small
    found = studies.compare(
        runner, "mackey-glass", methods=["fixed", "linear"], seeds=1, choices=choices
    )
    assert found.errors("fixed", "x")[0] < 0.1 * found.errors("linear", "x")[0]
