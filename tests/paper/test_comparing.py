import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import summaries
from scipy.stats import ttest_rel

import processes
import studies
from studies import Choices, Comparison
from studies._cli import main
from studies._results._json import to_json

TANK = ["compare", "conic-tank", "--workers", "1"]


def made_up(metric="mse", **errors):
    methods = {
        name: [
            to_json(summaries.summary(unseen=summaries.errors(further={metric: {"y": error}})))
            for error in found
        ]
        for name, found in errors.items()
    }
    seeds = list(range(len(next(iter(errors.values())))))
    return Comparison("c", "e", "tuned", metric, ["y"], seeds, methods, {}, [], "")


def printed(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("metric", ["mse", "log10_nrmse"])
def test_a_lead_counts_when_a_paired_t_test_finds_it(metric):
    rng, found = np.random.default_rng(0), []
    for count in rng.integers(2, 8, 200):
        a, b = 3 * rng.normal(size=count) + rng.normal([[0], [1]], 0.7, (2, count))
        test = ttest_rel(a, b)
        a, b = (10**a, 10**b) if metric == "mse" else (a, b)
        found.append(made_up(metric, a=a.tolist(), b=b.tolist()).beats("a", "b", "y"))
        assert found[-1] == (test.pvalue < 0.05 and test.statistic < 0)
    assert 20 < sum(found) < 180


def test_diverged_runs_rank_last_and_ties_and_single_seeds_prove_nothing():
    found = made_up(wild=[0.1, None, None], lost=[None] * 3, a=[1, 2, 3], b=[1, 2, 3])
    assert [one.method for one in found.standings("y")] == ["a", "b", "wild", "lost"]
    assert found.beats("a", "lost", "y")
    assert not found.beats("a", "b", "y")
    assert "one seed cannot tell" in made_up(a=[1], b=[100]).verdict[0]
    assert "no method has a score" in made_up(a=[None], b=[None]).verdict[0]


def test_a_comparison_is_stored_resumed_and_made_of_the_studies_of_esn_run(capsys):
    search = ["--protocol", "paper", "--trials", "14", "--range", "n_units=20:50"]
    command = [*TANK, *search, "--methods", "cmaes,ga,mean", "--seed", "3", "--seeds", "2"]
    first = printed(capsys, *command)
    assert [one["seed"] for one in first["methods"]["ga"]] == [3, 4]
    assert first["published"]["cmaes"] == {"errors": {"level": 0.0289}, "seconds": 36.8}
    assert first["notes"] == ["--range cannot apply to mean, only to the other methods."]
    assert printed(capsys, *command) == first
    alone = printed(capsys, "run", "conic-tank", "--workers", "1", *search, "--seed", "4")
    assert alone == first["methods"]["cmaes"][1]
    with studies.Storage() as storage:
        assert len(storage.studies()) == 6
        assert Comparison.names(storage) == [first["name"]]
        stored = Comparison.find(storage, first["name"])
        trials = storage.outcome(stored.studies["ga"][0]).trials
    assert stored.methods == first["methods"]
    distinct = {tuple(trial.params.values()) for trial in trials}
    assert first["methods"]["ga"][0]["evaluations"] == len(distinct) < 14
    assert main(command) == 0
    assert "0.0289" in capsys.readouterr().out


def test_later_and_damaged_comparisons_are_refused():
    with studies.Storage() as storage:
        assert Comparison.find(storage, "c") is None
        for content, message in ((b'{"format": 99}', "later release"), (b"{", "damaged")):
            storage.put("c", "comparison", content)
            with pytest.raises(ValueError, match=message):
                Comparison.find(storage, "c")


def test_a_table_is_compared_with_one_budget_for_all_samplers(capsys):
    processes.to_frame(processes.simulate("conic-tank", samples=400)).to_csv("t.csv", index=False)
    table = ["t.csv", "--inputs", "inflow", "--outputs", "level", "--horizon", "40"]
    options = ["--methods", "random,fixed,linear,mean", "--sampler", "ga", "--trials", "6"]
    found = printed(capsys, "compare", *table, *options, "--seeds", "1", "--workers", "1")
    results = {name: runs[0] for name, runs in found["methods"].items()}
    assert [results[name]["trials"] for name in ("ga", "random", "linear", "mean")] == [6, 6, 1, 1]
    assert {one["horizon"] for one in results.values()} == {40}
    for name in ("linear", "mean"):
        assert results[name]["unseen"]["mse"] == results["ga"]["baselines"][name]["mse"]
        assert "ESN" not in results[name]["verdict"][0]
    assert "the mean is worse than the linear model" in results["mean"]["verdict"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--methods", "svm"], "no method 'svm'"),
        (["--methods", ""], "no method ''"),
        (["--seeds", "0"], "number of seeds"),
        (["--horizon", "5"], "name its --outputs"),
        (["--methods", "mean", "--set", "ridge=1"], "--set cannot apply to mean"),
        (["--methods", "fnn", "--protocol", "paper", "--set", "ridge=1"], "takes no --set"),
        (["--methods", "fixed", "--protocol", "paper", "--range", "ridge=1:2"], "omit --range"),
        (["--methods", "cmaes", "--seeds", "1", "--timeout", "0"], "The same command resumes"),
    ],
)
def test_what_cannot_be_honoured_is_refused(capsys, options, message):
    assert main([*TANK, *options]) == 2
    assert message in capsys.readouterr().err


def test_a_timeout_keeps_the_seeds_that_are_whole(capsys):
    command = [*TANK, "--methods", "mean"]
    printed(capsys, *command, "--seeds", "1")
    found = printed(capsys, *command, "--seeds", "2", "--timeout", "0")
    assert found["seeds"] == [0]
    assert "The time ran out" in found["notes"][0]


def test_without_jax_the_other_methods_still_run(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jax", None)
    found = printed(capsys, *TANK, "--methods", "lstm,mean", "--seeds", "1")
    assert list(found["methods"]) == ["mean"]
    assert "esn-studies[lstm]" in found["notes"][0]


def test_a_sweep_varies_one_parameter_at_a_time_about_the_best(capsys):
    choices = Choices(trials=7, range={"n_units": (20, 22)})
    with studies.Runner(workers=1, progress=False) as runner:
        found = studies.sweep(runner, "conic-tank", protocol="paper", points=5, choices=choices)
        assert found.centre == runner.storage.outcome(found.study).best.params
        held = replace(choices, range={}, set=found.centre)
        with pytest.raises(ValueError, match="nothing to sweep"):
            studies.sweep(runner, "conic-tank", protocol="paper", choices=held)
    assert [trial.params for trial in found.curves["leak_rate"].trials] == [
        {**found.centre, "leak_rate": rate} for rate in (0, 0.25, 0.5, 0.75, 1)
    ]
    # With no leak the state stays at zero, so the error is the scaled level's mean square.
    level = processes.simulate("conic-tank", seed=0).batches[0].outputs[:740]
    expected = np.mean((level[100:] - level.mean()) ** 2) / level.var()
    assert 10 ** found.curves["leak_rate"].trials[0].value == pytest.approx(expected)
    command = ["sweep", "conic-tank", "--protocol", "paper", "--trials", "7", "--workers", "1"]
    command += ["--range", "n_units=20:22", "--points", "5"]
    assert printed(capsys, *command)["curves"]["n_units"]["values"] == [20, 21, 22]
    assert main([*command, "--parameters", "size"]) == 2
    assert "'size' is not searched" in capsys.readouterr().err
