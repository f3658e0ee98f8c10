"""The typed summary, the kinds of data, and where experiments are found."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import summaries
from optuna.distributions import FloatDistribution

import processes
import studies
from studies._api import experiments as folder
from studies._api._catalogue import experiments
from studies._api._table import TableSource
from studies._evaluation._diagnostics import unlearnable
from studies._evaluation._kind import Kind
from studies._results._json import from_json, to_json
from studies._results._summary import MemberSummary, Summary


def test_a_summary_survives_json_and_leaves_out_only_what_does_not_apply():
    summary = summaries.summary(
        unseen=summaries.errors(further={"valid_time": {"y": None}}),
        members=[MemberSummary(shares=[1.0], settings={"states": 3})],
    )
    content = json.loads(json.dumps(to_json(summary)))
    assert from_json(Summary, content) == summary
    assert content["unseen"]["valid_time"] == {"y": None}
    assert content["members"][0]["states"] == 3
    assert content["time_column"] is None
    assert "batches" not in content
    with pytest.raises(ValueError, match="no whole summary"):
        from_json(Summary, content | {"unseen": None})


def noise(*names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(600, len(names))), columns=names)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, Kind.SERIES),
        ({"inputs": "u"}, Kind.PLANT),
        ({"batch": "lot"}, Kind.BATCH_PROCESS),
        ({"inputs": "u", "batch": "lot"}, Kind.BATCH_PROCESS),
    ],
)
def test_the_kind_of_data_reaches_the_folds(options, kind):
    log = noise("u", "y").assign(lot=np.arange(600) // 100)
    task = TableSource(data=log, outputs="y", **options).task
    assert task.kind is task.folds().kind is kind


def test_an_input_is_not_doubted_for_a_name_that_a_note_quotes():
    log = noise("a", "y").assign(**{"valve 'a'": 1.0})
    task = TableSource(data=log, inputs=["a", "valve 'a'"], outputs="y").task
    assert unlearnable(task) == ["valve 'a'"]


@pytest.mark.parametrize("population", [None, 4])
def test_a_trial_knows_its_island_also_when_it_is_read_back(population):
    starts = [{"x": -50}, {"x": 0}, {"x": 50}]
    search = studies.Search(
        "islands",
        space={"x": FloatDistribution(-100, 100), "z": FloatDistribution(0, 1)},
        score=lambda data, params: params["z"],
        sampler=studies.CMAES(population, step=1e-3, starts=starts),
        trials=40,
    )
    with studies.Runner(workers=1) as runner:
        outcome = runner.run(search)
        stored = runner.storage.outcome(outcome.name)
        shorter = runner.run(replace(search, trials=7))
    assert stored.trials == outcome.trials
    assert all(abs(t.params["x"] - starts[t.island]["x"]) < 10 for t in stored.trials)
    assert shorter.trials == outcome.first(7).trials
    assert shorter.seconds == pytest.approx(stored.first(7).seconds)


def test_a_new_experiment_is_one_new_file(tmp_path, monkeypatch):
    Path("_mine.py").write_text(
        "from studies._methods._experiment import Experiment\n"
        "DECLARED = [Experiment('mine', 'A plant of my own', lambda seed: None)]\n"
    )
    monkeypatch.setattr(folder, "__path__", [*folder.__path__, str(tmp_path)])
    assert experiments.__wrapped__()["mine"].description == "A plant of my own"


def test_a_fit_imports_no_paper_and_no_plotly():
    processes.to_frame(processes.simulate("conic-tank", samples=200)).to_csv("log.csv")
    line = "fit log.csv --inputs inflow --outputs level --trials 4 --workers 1"
    code = (
        f"import sys; from studies._cli import main; assert main({line.split()}) == 0;"
        "assert not {'studies._papers', 'plotly', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
