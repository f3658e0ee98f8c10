"""`esn validate`, on a plant whose changes are known."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from deployment.handmade import log, models, tuned

import studies
from studies._cli import main

ROWS = np.arange(600)


@pytest.mark.parametrize("seed", range(1, 6))
def test_an_unchanged_plant_holds_and_a_tripled_error_fails(seed):
    same = studies.validate(tuned(), log(seed))
    usual = same.summary["errors"]["rmse"]["level"]
    drifted = studies.validate(tuned(), log(seed, offset=np.sqrt(24) * usual * ROWS / 600))
    assert same
    assert not drifted


def test_the_figures_are_those_of_plain_runs():
    model, table = tuned(), log(1, offset=0.02)
    summary, shown = studies.validate(model, table, horizon=7).summary, model.info["warmup"]
    run, level = model.simulate(table, warmup=table[:shown]), table[["level"]].to_numpy()
    errors = (run.outputs - level)[shown:]
    assert summary["errors"]["rmse"]["level"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert summary["outputs"]["level"]["bias"] == pytest.approx(errors.mean())
    inside = ((run.low <= level) & (level <= run.high))[shown:]
    assert summary["errors"]["coverage"]["level"] == pytest.approx(inside.mean())
    assert summary["stated"]["rmse"] == model.info["unseen"]["rmse"]
    assert [one["steps"] for one in summary["by_steps"]] == [1, 2, 5, 7]
    fed = (model.simulate(table, use_measured=True).outputs - level)[shown:]
    first, last = summary["by_steps"][0], summary["by_steps"][-1]
    assert first["rmse"]["level"] == pytest.approx(np.sqrt(np.mean(fed**2)), rel=0.05)
    held = (level[7:] - level[:-7])[shown:]
    assert last["persistence"]["level"] == pytest.approx(np.sqrt(np.mean(held**2)), rel=0.05)


@pytest.mark.parametrize("onset", [0, 300, 540])
def test_it_says_when_the_plant_changed(onset):
    found = studies.validate(
        tuned(), log(1, offset=0.15 * (onset <= ROWS), gain=1 + 0.2 * (not onset))
    )
    finding = found.summary["outputs"]["level"]
    assert (finding["holds"], finding["cause"]) == (False, "changed plant")
    assert ("from the start" in repr(found)) == (onset == 0)
    if onset:
        assert finding["since_row"] == pytest.approx(onset + 1, abs=3)
        assert finding["since_time"] == str(log(1)["time"][finding["since_row"] - 1])


def test_it_tells_new_inputs_from_a_changed_plant():
    table = log(1)
    table.loc[300:, ["flow", "level"]] = log(2, span=(1.5, 4), bend=0.05)[300:]
    assert studies.validate(tuned(), table).summary["outputs"]["level"]["cause"] == "new inputs"
    table.loc[100:, "level"] += 0.5
    assert studies.validate(tuned(), table).summary["outputs"]["level"]["cause"] == "changed plant"


def test_a_run_that_diverges_fails():
    unseen = dict.fromkeys(("mse", "rmse", "nrmse", "points"), {"3": 1, "4": 1})  # noqa: RUF024
    model = replace(models()["diverging"], info={"unseen": unseen, "warmup": 5})
    table = log(1).assign(**{name: log(k)["flow"] for k, name in enumerate("1234")})
    found = studies.validate(model, table[[*"1234"]])
    assert "diverged" in repr(found)
    assert not found
    found.report("report.html")
    with pytest.raises(ValueError, match="diverges on this data"):
        studies.update(model, table[[*"1234"]])


def test_the_command_exits_with_its_verdict_and_writes_a_report(capsys):
    tuned().save("m.esn")
    log(1).to_csv("same.csv")
    log(1, gain=1.25).to_csv("changed.csv")
    assert main(["validate", "m.esn", "same.csv"]) == 0
    assert capsys.readouterr().out.startswith("level: holds.")
    assert main(["validate", "m.esn", "changed.csv", "--json", "--out", "report.html"]) == 1
    assert json.loads(capsys.readouterr().out)["holds"] is False
    assert "level: fails." in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("function", [studies.validate, studies.update])
def test_what_cannot_be_judged_is_refused(function):
    with pytest.raises(ValueError, match="no value of 'level': the column is missing or empty"):
        function(tuned(), log(1).drop(columns="level"))
    with pytest.raises(ValueError, match="Too few rows"):
        function(tuned(), log(1)[:8])
    with pytest.raises(ValueError, match="sample time"):
        function(tuned(), log(1)[::2])
    with pytest.raises(ValueError, match="states no error"):
        function(replace(tuned(), info={}), log(1))
