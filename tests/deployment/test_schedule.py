"""`esn predict --state`, against one run over the whole table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deployment.handmade import log, models, tuned

from studies._cli import main

TABLE = log(1, 300)
GROWING = [(0, 120), (0, 121), (0, 121), (0, 300)]
SLIDING = [(0, 120), (100, 200), (30, 210), (150, 300)]
PIECES = [(0, 120), (120, 121), (121, 300)]


@pytest.fixture(autouse=True)
def _model():
    tuned().save("m.esn")


def predict(table, *options, status=0):
    table.to_csv("in.csv", index=False)
    assert main(["predict", "m.esn", "in.csv", "--out", "out.csv", *options]) == status
    return pd.read_csv("out.csv")


def job(tables, *options):
    found = [predict(table, "--state", "state", *options) for table in tables]
    return pd.concat([one for one in found if len(one)], ignore_index=True)


@pytest.mark.parametrize("spans", [GROWING, SLIDING, PIECES], ids=["growing", "sliding", "pieces"])
@pytest.mark.parametrize("columns", [["time", "flow", "level"], ["flow", "level"]])
@pytest.mark.parametrize("options", [[], ["--use-measured"]])
def test_each_row_is_predicted_once_and_as_in_one_go(spans, columns, options):
    found = job([TABLE[columns][begin:end] for begin, end in spans], *options)
    pd.testing.assert_frame_equal(found, predict(TABLE[columns], *options), rtol=1e-12)


def test_a_value_that_appears_later_is_taken_and_a_false_one_only_judged_once(capsys):
    table = TABLE.assign(level=TABLE["level"].where(TABLE.index % 10 == 0))
    table.loc[190, "level"] += 0.1
    early = table[:200].assign(level=table["level"][:185])
    found = job([early, table[:200], table], "--use-measured")
    assert "Took 1 measurement" in capsys.readouterr().err
    expected = predict(table, "--use-measured")
    pd.testing.assert_frame_equal(found[200:], expected[200:], rtol=1e-12)


def test_a_false_last_value_is_not_believed(capsys):
    false, blank = TABLE.copy(), TABLE.copy()
    false.loc[199, "level"], blank.loc[199, "level"] = (
        5 - 0.8 * np.sign(TABLE["level"][199] - 5),
        np.nan,
    )
    found = job([false[:200], false[200:]], "--use-measured")
    assert "Did not believe 'level' in row 200" in capsys.readouterr().err
    pd.testing.assert_frame_equal(found, predict(blank, "--use-measured"), rtol=1e-12)


def test_a_long_pause_and_a_new_batch_start_a_new_run():
    table = TABLE.drop(index=range(100, 150))
    pd.testing.assert_frame_equal(job([table[:100], table[100:]]), predict(table), rtol=1e-12)
    Path("state").unlink()
    lots = TABLE.assign(lot=TABLE.index // 150, time=np.tile(TABLE["time"][:150], 2))
    found = job([lots[:100], lots[:170], lots], "--batch", "lot")
    pd.testing.assert_frame_equal(found, predict(lots, "--batch", "lot"), rtol=1e-12)


def test_a_series_is_forecast_from_its_latest_row():
    replace(models()["series"], outputs=("flow", "level")).save("m.esn")
    table = TABLE.assign(level=TABLE["level"] - 5)[["time", "flow", "level"]]
    table[["flow", "level"]] *= 0.01
    found, expected = job([table[:200], table], "--steps", "4"), predict(table, "--steps", "4")
    pd.testing.assert_frame_equal(found.drop(range(200, 204)).reset_index(drop=True), expected)


def test_a_refused_job_changes_nothing(capsys):
    job([TABLE[:100]])
    before = Path("state").read_bytes()
    for table, state, message in [
        (TABLE[["flow"]], "state", "saved from a table with a time column"),
        (TABLE, "m.esn", "not a sensor's state"),
        (TABLE, "out.csv", "the same file"),
        (TABLE, "nowhere/state", "does not exist"),
    ]:
        assert len(predict(table, "--state", state, status=2)) == 100
        assert message in capsys.readouterr().err
    assert Path("state").read_bytes() == before
