"""`studies.tune` on small simulated plants, each with one trait that real logs have."""

import numpy as np
import pandas as pd
import pytest
import summaries
from scipy.signal import lfilter

import esn_core
import processes
import studies
from studies._results._verdict import verdict

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def steps(rows, seed, hold=10):
    return np.random.default_rng(seed).uniform(-1, 1, rows // hold).repeat(hold)


def lag(u, rows=5):
    return lfilter([1 / rows], [1, 1 / rows - 1], u)


def noise(rows, size=0.01):
    return np.random.default_rng(99).normal(0, size, rows)


def tune(frame, trials=40, **options):
    inputs = [name for name in frame if name.startswith("u")]
    outputs = [name for name in frame if name.startswith("y")]
    options = {"workers": 1, "progress": False, "set": {"n_units": 40}} | options
    return studies.tune(frame, inputs=inputs, outputs=outputs, trials=trials, **options)


def rmse(result, output="y", of=None):
    scores = result.summary["baselines"][of] if of else result.summary["unseen"]
    return scores["rmse"][output]


@pytest.fixture
def log():
    u = steps(1000, 0)
    return pd.DataFrame({"u": u, "y": lag(np.tanh(3 * u)) + noise(1000)})


def test_a_nonlinear_plant_is_learned_and_truthfully_scored(log):
    result = tune(log)
    assert rmse(result) < 0.03 < 0.08 < rmse(result, of="linear") < rmse(result, of="mean")
    stored = result.predictions
    np.testing.assert_array_equal(stored["measured"][:, 0], log.y[800:])
    assert rmse(result) == pytest.approx(
        np.sqrt(np.mean((stored["predicted"][:, 0] - log.y[800:]) ** 2))
    )
    assert result.summary["splits"]["unseen"].startswith("rows 801-1000")
    assert 0.75 < result.summary["unseen"]["coverage"]["y"] < 0.99
    assert len(result.study.trials) == result.summary["trials"] == 40


def test_unseen_rows_choose_nothing_but_teach_the_saved_model(log):
    changed = log.assign(u=log.u.where(log.index < 800, 0.5 * log.u), y=log.y + (log.index >= 800))
    first, second = tune(log, 20), tune(changed, 20)
    assert first.summary["study"] != second.summary["study"]
    for key in ("best_params", "best_score", "members"):
        assert first.summary[key] == second.summary[key]
    # Rows that contradict the rest spoil a refit, so the second model is the one that was scored.
    refused = ["omits the unseen rows" in " ".join(r.summary["notes"]) for r in (first, second)]
    assert refused == [False, True]
    taught, untaught = (r.model.predict(log)[800:, 0] - log.y[800:] for r in (first, second))
    assert (taught**2).mean() < (untaught**2).mean()


def test_test_data_is_never_learned_from(log):
    tests = log[700:], log[700:].eval("y = y + 0.2")
    first, second = (tune(log[:700], 20, test=test) for test in tests)
    np.testing.assert_array_equal(first.model.predict(log), second.model.predict(log))
    assert rmse(first) < rmse(second)
    with pytest.raises(ValueError, match="repeats the training data"):
        tune(log, test=log)


def test_the_model_file_does_not_depend_on_workers_or_sittings(log):
    tune(log, 13, storage="a.db")
    resumed, parallel = tune(log, 30, storage="a.db"), tune(log, 30, storage="b.db", workers=2)
    assert esn_core.to_bytes(resumed.model) == esn_core.to_bytes(parallel.model)
    assert tune(log, 30, storage="a.db").summary == resumed.summary


def test_the_model_file_holds_no_row_of_the_data(log):
    model = tune(log, 10).model
    rows = model.scaling.apply(log.to_numpy())
    stored = [array for member in model.members for array in member.arrays().values()]
    assert not any(np.isin(rows, array).any() for array in stored)


def test_a_linear_plant_is_said_to_be_linear(log):
    result = tune(log.assign(y=lag(log.u) + noise(1000)), 20)
    assert "no better than" in result.summary["verdict"][0]
    assert rmse(result) < 0.012


def test_an_integrator_holds_far_outside_its_training_range():
    u = steps(1500, 1)
    u -= u.mean()
    model = tune(pd.DataFrame({"u": u, "y": 0.05 * u.cumsum() + noise(1500)})).model
    filling = 0.5 * steps(1500, 2) + 0.4
    level = 7 + 0.05 * filling.cumsum()
    run = model.simulate(filling, warmup=level[:50])
    assert np.abs(run.outputs[50:, 0] - level[50:]).max() < 0.02 * np.ptp(level)
    assert (run.high - run.low)[-1] > 1.5 * (run.high - run.low)[60]


def test_a_long_dead_time_is_found_among_irrelevant_inputs():
    inputs = {f"u{k}": steps(1600, k) for k in range(4)}
    frame = pd.DataFrame(inputs | {"y": lag(np.roll(np.tanh(2 * inputs["u2"]), 70)) + noise(1600)})
    result = tune(frame, 150)  # three generations of its five populations
    assert rmse(result) < 0.04
    assert result.model.info["warmup"] >= 70


def test_outputs_of_any_scale_are_learned_alike(log):
    result = tune(pd.DataFrame({"u": log.u, "y1": 1e6 * log.y, "y2": 1e-6 * lag(log.u**2)}))
    assert max(result.summary["unseen"]["nrmse"].values()) < 0.1


def test_laboratory_values_feed_a_soft_sensor():
    u, rows = steps(3000, 3, hold=30), np.arange(3000)
    truth = lag(np.tanh(2 * u), 15) + 0.3 * np.sin(rows / 200)
    frame = pd.DataFrame({"u": u, "y": np.where(rows % 10 == 0, truth, np.nan)})
    summary = tune(frame, use_measured=True).summary
    fed = {name: scores["rmse"]["y"] for name, scores in summary["with_measurements"].items()}
    assert summary["unseen"]["points"]["y"] == 60
    assert fed["model"] < 0.5 * min(fed["last_measurement"], summary["unseen"]["rmse"]["y"])


def test_whole_batches_are_held_out_and_scored_from_their_start():
    inputs = [steps(60, seed) for seed in range(15)]
    frame = pd.concat(
        pd.DataFrame({"run": f"B{k}", "u": u, "y": lag(1 + np.tanh(2 * u), 8)})
        for k, u in enumerate(inputs)
    )
    result = tune(frame, batch="run")
    assert list(result.summary["batches"]) == ["B12", "B13", "B14"]
    assert result.summary["unseen"]["points"]["y"] == 3 * 59
    assert rmse(result) < 0.2 * rmse(result, of="mean")
    assert np.abs(result.model.predict(inputs[0])[:, 0] - frame.y[:60]).max() < 0.25


def test_a_chaotic_series_beats_persistence_and_the_mean():
    frame = processes.to_frame(processes.simulate("lorenz-xyz", samples=2500)).add_prefix("y")
    result = tune(frame, horizon=50)
    assert (result.summary["horizon"], result.summary["runs"] > 30) == (50, True)
    for output in frame:
        assert rmse(result, output) < 0.1 * min(
            rmse(result, output, of) for of in ("mean", "persistence")
        )


def test_inputs_that_teach_nothing_or_too_much_are_named(log):
    frame = log.assign(u_flat=3.0, u_twin=2 * log.u + 1, u_peek=log.y.shift(-4).ffill())
    with pytest.warns(UserWarning, match="Input") as caught:
        tune(frame, 4)
    notes = " ".join(str(warning.message) for warning in caught)
    assert "'u_flat' is constant" in notes
    assert "'u_twin' is collinear with 'u'" in notes
    assert "'u_peek' is nearly a copy of the output 'y', 4 rows earlier" in notes


@pytest.mark.parametrize("sampler", ["cmaes", "ga", "random", "tpe"])
def test_every_sampler_keeps_to_the_users_space(log, sampler):
    result = tune(log, 24, sampler=sampler, family="reservoir", range={"ridge": (10, 100, "log")})
    assert all(10 <= trial.params["ridge"] <= 100 for trial in result.study.trials)
    assert "n_units" not in result.study.best_params
    reservoirs = [one for one in result.summary["members"] if one["family"] == "reservoir"]
    assert {member["n_units"] for member in reservoirs} <= {40}


def test_a_winner_on_a_bound_is_reported(log):
    fixed = {"feedback": 0, "leak_rate": 0.2, "input_scale": 2, "ridge": 1e-3}
    notes = tune(log, 60, family="reservoir", set=fixed, range={"n_units": (1, 3)}).summary["notes"]
    assert any("n_units, 3, is on the upper bound" in note for note in notes)


@pytest.mark.parametrize("seed", range(8))
def test_awkward_tables_give_a_finite_model(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([50, 70, 200]))
    kinds = [
        np.ones(rows),
        rng.normal(size=rows),
        1.1 ** np.arange(rows),
        rng.integers(2, size=rows),
    ]
    frame = pd.DataFrame({"y": kinds[seed % 4], "y2": rng.normal(size=rows).cumsum()})
    frame["y2"] = frame.y2.where(rng.random(rows) < 0.8)
    if seed >= 4:
        frame["u"] = kinds[rng.integers(4)]
    model = tune(frame, 6).model
    run = model.simulate(frame.filter(like="u").to_numpy(), warmup=frame[: rows - 5])
    assert np.isfinite([run.outputs, run.low, run.high]).all()


def test_a_model_comes_back_after_leaving_its_training_range():
    # Here the unseen levels pass the highest seen, where some of the best networks get stuck.
    with studies.Runner(workers=1, progress=False) as runner:
        result = studies.run("conic-tank", choices=studies.Choices(trials=42), runner=runner)
    assert rmse(result, "level") < 0.5 * rmse(result, "level", of="linear")


@pytest.mark.parametrize(
    ("linear", "gain"), [(1.25, "20%"), (14.94, "14.9 times"), (1_067_353.7, "1,070,000 times")]
)
def test_a_verdict_gives_no_false_precision(linear, gain):
    summary = summaries.summary(baselines={"linear": summaries.errors(linear)})
    assert f"RMSE is 1, {gain} lower than that of the linear model." in verdict(summary)[0]
