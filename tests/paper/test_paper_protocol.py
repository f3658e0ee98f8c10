from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import processes
import studies
from studies import Choices
from studies._api._catalogue import experiment_named
from studies._cli import main
from studies._evaluation._task import UNSEEN
from studies._methods._setup import Setup
from studies._papers.cmaes_esn._case_study import CaseStudy, choose_ridge
from studies._papers.cmaes_esn._objective import SELECTION, train_score

SMALL = {"n_units": (20, 60)}
POINT = {"n_units": 40, "leak_rate": 0.4, "spectral_radius": 0.7}


@pytest.fixture
def runner():
    with studies.Runner(workers=1, progress=False) as runner:
        yield runner


def declared(runner, name, **choices):
    experiment = experiment_named(name)
    chosen = Choices(**choices)
    return experiment.protocol("paper", chosen)(runner, experiment, chosen)


def test_fitness_is_the_training_mse_of_the_published_equations(runner):
    objective = declared(runner, "conic-tank", set={"ridge": 0.01}).search.data
    member = objective.fit(POINT).members[0]
    table = experiment_named("conic-tank").setup(0).task.tables[0][:740]
    u, y = ((table - table.mean(axis=0)) / table.std(axis=0)).T
    recurrent = member.gain * member.reservoir.dense()
    bias, w_in, w_back = member.drive
    assert np.abs(np.linalg.eigvals(recurrent)).max() == pytest.approx(0.7, rel=0.01)
    assert 0.45 < np.abs(member.drive).max() <= 0.5

    def advance(x, t, last):
        return 0.6 * x + 0.4 * np.tanh(w_in * u[t] + recurrent @ x + w_back * last + bias)

    states = [np.zeros(40)]
    for t in range(1, 740):
        states.append(advance(states[-1], t, y[t - 1]))
    fitted = np.array(states)[100:]
    readout = np.linalg.solve(fitted.T @ fitted + 0.01 * np.eye(40), fitted.T @ y[100:])
    x, run = states[99], [y[99]]
    for t in range(100, 740):
        x = advance(x, t, run[-1])
        run.append(readout @ x)
    expected = np.mean((run[1:] - y[100:]) ** 2)
    assert 10 ** train_score(objective, POINT).value == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "rows"),
    [("mackey-glass", [1000] * 3), ("conic-tank", [740] * 3), ("penicillin", [2400, 300, 300])],
)
def test_splits_are_the_published_ones_and_share_their_unseen_rows_with_tuned(runner, name, rows):
    task = declared(runner, name).setup.task
    roles = np.concatenate(task.roles)
    assert [(roles == role).sum() for role in (0, 1, UNSEEN)] == rows
    [ours], [tuned] = task.unseen_runs, experiment_named(name).setup(0).task.unseen_runs
    assert ours.rows.tolist() == tuned.rows.tolist()


def test_penicillin_is_scaled_to_the_training_range_and_has_no_feedback(runner):
    objective = declared(runner, "penicillin").search.data
    scaled = np.concatenate(objective.train.data.tables)
    assert np.abs(scaled).max() == pytest.approx(1)
    assert scaled[:, -2:].min(axis=0) == pytest.approx([-1, -1])
    assert objective.fit(POINT).members[0].taps[:, 0].max() < 5


def test_fitness_and_ridge_depend_on_the_training_rows_alone():
    case, setup = CaseStudy(selection=1 / 3), experiment_named("conic-tank").setup(0)
    [batch] = setup.task.dataset.batches
    outputs = np.where(np.arange(2220)[:, None] < 740, batch.outputs, 3 * batch.outputs[::-1])
    dataset = replace(setup.task.dataset, batches=(replace(batch, outputs=outputs),))
    changed = Setup(setup.name, replace(setup.task, dataset=dataset), setup.survey)
    before, after = (
        train_score(case.objective(case.split(one).task, 0), POINT) for one in (setup, changed)
    )
    assert before.value == after.value
    assert before.metrics != after.metrics
    assert choose_ridge(case, setup, 0) == choose_ridge(case, changed, 0)


@pytest.mark.parametrize(
    ("sampler", "budget", "patience", "settings"),
    [
        ("cmaes", 3500, 40, {"population": 7, "step": 0.2, "restart": False}),
        ("ga", 5000, None, {"population": 10, "crossover": 0.6, "mutation": 0.03}),
        ("random", 50, None, {}),
    ],
)
def test_budgets_are_the_published_ones_and_trials_is_only_a_cap(
    runner, sampler, budget, patience, settings
):
    search = declared(runner, "conic-tank", sampler=sampler, trials=9999).search
    assert (search.trials, search.patience) == (budget, patience)
    assert settings.items() <= search.record["sampler"].items()
    assert list(search.space) == list(POINT)


@pytest.mark.parametrize(("sampler", "last"), [("cmaes", 7), ("ga", 10), ("random", 50)])
def test_the_model_is_the_last_generations_best_on_selection(runner, sampler, last):
    choices = Choices(sampler=sampler, trials=70, range=SMALL)
    result = studies.run("conic-tank", protocol="paper", choices=choices, runner=runner)
    trials = runner.storage.outcome(result.summary["study"]).trials
    best = min(trials[-last:], key=lambda trial: trial.metrics[SELECTION])
    assert best.params.items() <= result.summary["best_params"].items()
    [member] = result.model.members
    assert member.leak_rate == best.params["leak_rate"]
    # With no refit, the saved model is the one that was scored.
    table = experiment_named("conic-tank").setup(0).task.tables[0]
    run = result.model.simulate(table[1380:, :1], warmup=table[1380:1480, 1:])
    assert run.outputs[100:] == pytest.approx(result.predictions["predicted"])


@pytest.mark.parametrize("name", ["conic-tank", "penicillin"])
def test_the_saved_model_predicts_other_data(name):
    search = ["--trials", "7", "--range", "n_units=100:120", "--workers", "1"]
    assert main(["run", name, "--protocol", "paper", *search, "--out", "m.esn"]) == 0
    fresh = processes.simulate(name, seed=9, samples=300, batches=1)
    measured = processes.to_frame(fresh)
    measured.to_csv("new.csv", index=False)
    assert main(["predict", "m.esn", "new.csv", "--out", "p.csv"]) == 0
    predicted = pd.read_csv("p.csv")
    free, output = predicted["phase"] == "free", fresh.outputs[0]
    misses = (predicted[output] - measured[output])[free]
    assert (misses**2).mean() < 0.2 * measured[output].var()
    assert (predicted[f"{output}_low"] < predicted[f"{output}_high"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--coefficients", "5"], "omit --coefficients"),
        (["--sampler", "tpe"], "no sampler tpe"),
        (["--set", "output_lags=3"], "Unknown parameter 'output_lags'"),
    ],
)
def test_options_that_the_paper_lacks_are_refused(capsys, options, message):
    assert main(["run", "conic-tank", "--protocol", "paper", "--workers", "1", *options]) == 2
    assert message in capsys.readouterr().err


def test_the_unoptimised_network_is_that_of_section_4_3_1(runner):
    found = studies.compare(
        runner, "penicillin", protocol="paper", methods=["fixed", "drawn"], seeds=1
    )
    [member] = studies.Result.find(runner.storage, found.studies["fixed"][0]).model.members
    assert (member.reservoir.n_units, member.leak_rate) == (400, 0.9)
    assert np.count_nonzero(member.reservoir.dense()) / 400**2 == pytest.approx(0.1)
    assert found.standing("drawn", "biomass").published == 0.2499
    assert found.standing("drawn", "biomass").evaluations == 1


def test_the_fitness_can_be_put_on_the_selection_rows(runner):
    def compared(**given):
        choices = Choices(trials=14, range={"n_units": (100, 120)}, set=given)
        methods = ["cmaes", "random"]
        return studies.compare(
            runner, "conic-tank", methods=methods, seeds=1, protocol="paper", choices=choices
        ).studies

    literal, held_out = compared(), compared(fitness="selection")
    assert literal["random"] == held_out["random"]
    for studied, same in ((literal, False), (held_out, True)):
        trials = runner.storage.outcome(studied["cmaes"][0]).trials
        assert all(trial.value == trial.metrics[SELECTION] for trial in trials) is same
    with pytest.raises(ValueError, match="no fitness 'unseen'; choose train or selection"):
        compared(fitness="unseen")


@pytest.mark.parametrize("name", ["conic-tank", "evo-lorenz"])
@pytest.mark.parametrize("option", [{"family": "trained"}, {"max_weights": 100}])
def test_options_for_an_average_are_refused(runner, name, option):
    with pytest.raises(ValueError, match="neither a family nor a limit of weights"):
        declared(runner, name, **option)
