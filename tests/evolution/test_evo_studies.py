"""The experiments and `--coefficients`, end to end on small networks."""

import json
import math
from dataclasses import dataclass

import numpy as np
import pytest

import esn_core
import processes
import studies
from studies._cli import main
from studies._methods.evolution import _stage
from studies._methods.reservoirs._objective import ReadoutCandidate
from studies._papers.evoesn import _page as _evoesn
from studies._papers.evoesn._forecasts import ERROR600, NRMSE84, ONE_RUN, VALID_TIME

SMALL = {"n_units": 40, "in_degree": 5, "ridge": 1e-6}
FLAGS = ["--set", "n_units=40", "--set", "in_degree=5", "--workers", "1"]


@pytest.fixture
def runner():
    with studies.Runner(workers=1, progress=False) as runner:
        yield runner


def run(runner, protocol="tuned", **options):
    choices = studies.Choices(**{"set": SMALL, "coefficients": 20} | options)
    return studies.run("evo-mackey-glass", protocol=protocol, choices=choices, runner=runner)


def test_run_prints_the_scores_and_saves_the_model_that_has_them(capsys):
    command = ["run", "evo-lorenz", "--trials", "10", "--out", "a.esn", *FLAGS]
    main([*command, "--json"])
    summary = json.loads(capsys.readouterr().out)
    main(command)
    printed = capsys.readouterr().out
    assert all(name in printed for name in (NRMSE84, ERROR600, VALID_TIME))
    assert summary["evaluations"] == 20
    assert f"150 coefficients, {'' if summary['evolution']['kept'] else 'not '}kept" in printed

    series = processes.simulate("lorenz", samples=21_000).batches[0].outputs[:, 0]
    model, k = esn_core.load("a.esn"), np.arange(100)
    errors = [
        model.simulate(warmup=series[start - 1000 : start], steps=84).outputs[-1, 0]
        - series[start + 83]
        for start in 11_000 + ((k + k * (5**0.5 - 1) / 2 % 1) * (10_000 - 84) / 100).astype(int)
    ]
    expected = math.log10(np.sqrt(np.mean(np.square(errors))) / series.std())
    assert summary["unseen"][NRMSE84]["x"] == pytest.approx(expected, abs=0.02)


def test_the_authors_fitness_is_a_study_of_its_own_with_both_measures(runner):
    ours, theirs = (
        run(runner, "paper", trials=30, set=SMALL | given).summary
        for given in ({}, {"fitness": "authors"})
    )
    assert ours["best_score"] == pytest.approx(ours["selection"][NRMSE84]["x"])
    assert theirs["best_score"] == pytest.approx(theirs["selection"][ONE_RUN]["x"])
    assert theirs["best_score"] <= ours["selection"][ONE_RUN]["x"]  # of the same 30 chromosomes
    assert theirs["selection"][NRMSE84]["x"] >= ours["best_score"]
    with pytest.raises(ValueError, match="no fitness 'selection'; choose nrmse84 or authors"):
        run(runner, "paper", set={"fitness": "selection"})


def test_the_papers_ga_improves_keeps_its_elite_and_resumes_exactly(runner):
    run(runner, "paper", trials=40)
    result = run(runner, "paper", trials=120)
    trials = runner.storage.outcome(result.summary["study"]).trials
    values = np.reshape([trial.value for trial in trials], (4, 30))
    assert (values[1:, 0] == values[:-1].min(axis=1)).all()
    assert np.median(values[-1]) < np.median(values[0])
    assert result.summary["selection"][NRMSE84]["x"] == pytest.approx(values.min())
    assert len(result.study.best_params) < 20
    with studies.Runner("other.db", workers=2, progress=False) as other:
        assert run(other, "paper", trials=120).summary["unseen"] == result.summary["unseen"]


def test_controls_share_the_tuning_and_the_budget_and_fall_back_on_it(runner):
    methods = ["ga", "cmaes", "random", "scalar", "fixed", "refined", "mean"]
    choices = studies.Choices(set=SMALL, coefficients=20, trials=10)
    found = studies.compare(runner, "evo-mackey-glass", methods=methods, seeds=1, choices=choices)
    runs = {name: summaries[0] for name, summaries in found.methods.items()}
    tuned = runs["fixed"]["best_score"]
    assert [runs[name]["evaluations"] for name in methods[:4]] == [20] * 4
    assert runs["scalar"]["best_score"] <= tuned
    for name in methods[:3]:
        assert runs[name]["best_params"] == runs["fixed"]["best_params"]
        assert runs[name]["evolution"]["kept"] == (runs[name]["best_score"] < tuned)
        assert runs[name]["evolution"]["kept"] == (runs[name]["unseen"] != runs["fixed"]["unseen"])
    assert sum("-scalar-" in study.name for study in runner.storage.studies()) == 1
    refined = studies.Result.find(runner.storage, runs["refined"]["study"])
    assert refined.model.members[0].reservoir.n_units == 4 * 40
    assert refined.summary["best_params"]["refinements"] == 1
    assert found.errors("mean", "x")[0] == pytest.approx(0, abs=0.1)


def test_scalar_tuning_under_paper_starts_from_the_plain_network(runner):
    choices = studies.Choices(set=SMALL, trials=5)
    found = studies.compare(
        runner,
        "evo-lorenz",
        methods=["scalar", "fixed"],
        seeds=1,
        protocol="paper",
        choices=choices,
    )
    first = runner.storage.outcome(found.studies["scalar"][0]).trials[0]
    assert first.value == found.methods["fixed"][0]["best_score"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"sampler": "tpe"}, "cannot search a chromosome"), ({"coefficients": 201}, "200 links")],
)
def test_bad_choices_are_refused_before_any_search(runner, options, message):
    with pytest.raises(ValueError, match=message):
        run(runner, **options)
    assert not runner.storage.studies()


def tune(**options):
    log = processes.to_frame(processes.simulate("conic-tank", samples=500, seed=1))
    log["level"] += np.random.default_rng(0).normal(0, 1e-3, 500)
    fixed = {"n_units": 12} | options.pop("set", {})
    options |= {"trials": 40, "workers": 1, "progress": False, "set": fixed, "family": "reservoir"}
    return studies.tune(log, inputs="inflow", outputs="level", **options)


def test_a_tables_evolved_reservoir_is_kept_if_better_on_selection():
    # With no leak, lags or feedback, only the recurrent weights can hold the tank's memory.
    fixed = {"leak_rate": 1, "input_lags": 1, "feedback": 0, "spectral_radius": 0.9}
    plain, evolved = tune(set=fixed).summary, tune(set=fixed, coefficients=500).summary
    assert evolved["best_params"] == plain["best_params"]
    assert evolved["evolution"] == {"coefficients": 120, "kept": True}
    assert evolved["selection_score"] < plain["selection_score"]
    assert any("has 120 links" in note for note in evolved["notes"])


@pytest.mark.parametrize("claimed", [2.0, -99.0])
def test_a_tables_tuned_model_stays_if_the_evolved_one_is_no_better(monkeypatch, claimed):
    useless = esn_core.Settings(n_units=12, input_scale=0.0)
    monkeypatch.setattr(_stage, "held_out_score", lambda data, params: claimed)
    monkeypatch.setattr(_stage, "candidate", lambda base, params: ReadoutCandidate(useless))
    plain, evolved = tune().summary, tune(coefficients=5).summary
    assert not evolved["evolution"]["kept"]
    assert evolved["unseen"] == plain["unseen"]
    assert any("tuned model was kept" in note for note in evolved["notes"])


def test_a_network_without_recurrent_weights_cannot_evolve():
    with pytest.raises(ValueError, match="no recurrent weights"):
        tune(coefficients=5, set={"spectral_radius": 0})


def test_the_reproduction_sets_our_figures_beside_the_published(runner, monkeypatch):
    @dataclass(frozen=True)
    class Tiny(studies.Choices):
        def __post_init__(self):
            vars(self).update(set={"n_units": 50, "in_degree": 10}, trials=3)

    monkeypatch.setattr(_evoesn, "Choices", Tiny)
    lorenz, mackey_glass, controls = (step.make(runner) for step in _evoesn.steps(quick=True))
    table = lorenz.tables["evo-lorenz: log10 NRMSE84"]
    assert table["C"].tolist() == [50, 100, 150] * 3
    assert table["published"].tolist() == [-3.4666, -3.6014, -4.1379] * 3
    assert table["unseen"].dtype == float
    by_method = controls.tables["evo-lorenz: log10 NRMSE84 by method"]
    evolved = by_method[by_method["method"] == "EvoESN"]["unseen"].tolist()
    assert evolved == table[table["C"] == 150]["unseen"].tolist()[::2]
    assert "reduced" in lorenz.text[0]
    assert [line.y0 for line in mackey_glass.figures[0].layout.shapes] == [-4.2, -5.1, -2.7]
