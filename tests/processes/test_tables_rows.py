"""Time, batches, holes and exclusions: which rows end up in which batch."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from processes import TableFormat, check_sample_time, continue_time, read

NAN = np.nan


def timed(times, **options):
    frame = pd.DataFrame({"when": times, "y": np.arange(len(times))})
    return read(frame, outputs="y", **{"time": "when", **options})


def pieces(reading):
    return [(batch.rows.tolist(), batch.resumed) for batch in reading.dataset.batches]


def local(start, zone, freq):
    return pd.date_range(start, periods=60, freq=freq, tz=zone)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        ((np.arange(100) / 3).round(1), 1 / 3),
        (np.arange(200) + np.random.default_rng(0).uniform(-0.1, 0.1, 200), 1),
        (pd.date_range("1749-01-01", periods=30, freq="MS"), 2629746),
        (pd.date_range("2020-01-31", periods=3, freq="ME").astype(str), 2629746),
        (pd.date_range("2020-01-01", periods=30, freq="MS").strftime("%Y-%m"), 2629746),
        (pd.date_range("2020-01-01", periods=30, freq="MS").strftime("%b %Y"), 2629746),
        (pd.date_range("2020-01-01", periods=9, freq="QS"), 3 * 2629746),
        (pd.date_range("2020-01-05", periods=30, freq="28D"), 28 * 86400),
        (pd.date_range("2020-01-20", periods=30).strftime("%Y%m%d").astype(int), 86400),
        (["23:59:40", "23:59:50", "00:00:00", "00:00:10"], 10),
        (pd.to_timedelta(np.arange(5), unit="min"), 60),
        (local("2024-10-26 22:00", "Europe/Berlin", "10min"), 600),
        (local("2024-10-26 22:00", "Europe/Berlin", "10min").astype(str), 600),
        (local("2024-10-26 22:00", "Europe/Berlin", "10min").tz_localize(None), 600),
        (local("2024-10-26 22:00", "Europe/Berlin", "10min").tz_localize(None)[::-1], 600),
        (local("2024-03-30 22:00", "Europe/London", "10min").tz_localize(None), 600),
        (local("2024-11-02", "America/Chicago", "h").tz_localize(None), 3600),
        (local("2024-03-09", "America/Chicago", "2h").tz_localize(None), 7200),
        (local("2024-03-01", "America/Chicago", "D"), 86400),
    ],
)
def test_regular_sampling(times, step):
    dataset = timed(times).dataset
    (batch,) = dataset.batches
    assert dataset.sample_time == pytest.approx(step, rel=2e-3)
    assert abs(np.diff(batch.rows)).tolist() == [1] * (len(times) - 1)


def test_a_lost_hour_on_an_ordinary_night_is_a_gap():
    times = pd.date_range("2024-03-17", periods=8, freq="h").delete(2)
    assert pieces(timed(times)) == [([0, 1], False), ([2, 3, 4, 5, 6], True)]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([1, 2, 2, 3], "row 3, column 'when': '2' is a duplicate time"),
        ([1, 2, 3, 1, 2, 3], "`batch=...`"),
        (
            np.random.default_rng(0).exponential(size=99).cumsum(),
            "irregular. Give `resample=0.8171`",
        ),
        (np.r_[np.arange(200), 200 + 2 * np.arange(10)], "irregular"),
        (np.r_[np.arange(200), 200 + 1.2 * np.arange(100)], "irregular"),
        ([1, NAN, 3], "row 2, column 'when': '' leaves the row without a time"),
        (["01/02/2024", "01/03/2024"], "date_order='mdy'"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], "'2024-02-30' is not a time"),
        (["2024-02-28", "2024-02-29", "soon"], "'soon' is not a time"),
        (["24-01-13", "24-01-14"], "date_order='ymd'"),
        (["early", "late"], "'early' is not a time"),
    ],
)
def test_unfit_times_are_refused(times, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        timed(times)


def test_the_date_order_can_be_given():
    days = ["01/02/2024", "01/03/2024", "01/04/2024"]
    for order, step in (("mdy", 86400), ("dmy", 2629746)):
        assert timed(days, table_format=TableFormat(date_order=order)).dataset.sample_time == step


def test_an_obvious_time_column_is_never_silently_ignored():
    days = ["2024-01-09", "2024-01-08", "2024-01-03", "2024-01-02", "2024-01-01"]
    assert pieces(timed(days, time=None)) == [([4, 3, 2], False), ([1, 0], True)]
    assert pieces(timed(days, time="none")) == [([0, 1, 2, 3, 4], False)]
    vague = ["01/02/2024", "02/02/2024", "03/02/2024"]
    assert pieces(timed(vague, time=None)) == [([0, 1, 2], False)]
    with pytest.raises(ValueError, match=r"date_order=.*time='none'"):
        timed(vague[::-1], time=None)


def test_an_obvious_time_column_is_found_within_batches():
    frame = pd.DataFrame({"b": list("AABB"), "at": ["2024-01-02", "2024-01-01"] * 2, "y": 1})
    assert pieces(read(frame, outputs="y", batch="b")) == [([1, 0], False), ([3, 2], False)]


def test_a_temperature_named_t_is_not_the_time():
    frame = pd.DataFrame({"T": [20, 22, 21, 25], "y": 1})
    assert read(frame, outputs="y").dataset.time_column is None


@pytest.mark.parametrize("time", ["Date,Time", None])
def test_date_and_time_in_two_columns(time):
    times = pd.date_range("2024-01-31 22:00", periods=5, freq="h")
    frame = pd.DataFrame({"Date": times.strftime("%d.%m.%Y"), "Time": times.time, "y": 1})
    reading = read(frame, outputs="y", time=time)
    np.testing.assert_array_equal(reading.dataset.batches[0].time, times)
    assert reading.dataset.time_column == "Date,Time"
    assert continue_time(reading, 1)["Time"].tolist() == ["03:00:00"]


def test_another_sample_time_is_refused():
    monthly = timed(pd.date_range("2024-01-01", periods=3, freq="MS")).dataset
    check_sample_time(monthly, 2629746)
    check_sample_time(timed([1.0]).dataset, 5)
    with pytest.raises(ValueError, match=r"is 1 month\(s\), but 86400 s is expected"):
        check_sample_time(monthly, 86400)
    with pytest.raises(ValueError, match="DataFrame 2 differs"):
        read([pd.DataFrame({"t": [0, s], "y": 1}) for s in (1, 2)], outputs="y", time="t")


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0.1, 0.2], [0.3, 0.4]),
        (["0,5", "1,0"], ["1,5", "2"]),
        (["2023-11-30", "2023-12-31"], ["2024-01-31", "2024-02-29"]),
        (["30.01.2024 12:00", "31.01.2024 00:00"], ["31.01.2024 12:00", "01.02.2024 00:00"]),
        (["23:59:40", "23:59:50"], ["00:00:00", "00:00:10"]),
        (
            ["2024-01-01T00:00+01:00", "2024-01-01T01:00+01:00"],
            ["2024-01-01 02:00:00+01:00", "2024-01-01 03:00:00+01:00"],
        ),
    ],
)
def test_time_is_continued(times, expected):
    assert continue_time(timed(times), 2)["when"].tolist() == expected


def test_resampling_takes_nothing_from_the_future():
    frame = pd.DataFrame({"t": [0, 0.4, 0.9, 1.5, 1.9, 3.5], "u": [1, 2, 4, 5, 7, 9]})
    reading = read(frame.assign(y=frame["u"]), inputs="u", outputs="y", time="t", resample=1)
    (batch,) = reading.dataset.batches
    assert reading.index["t"].tolist() == [0, 1, 2, 3, 4]
    assert batch.inputs[:, 0].tolist() == [1, 3, 7, 7, 9]
    np.testing.assert_array_equal(batch.outputs[:, 0], [1, 3, 7, NAN, 9])


def test_resampling_steps():
    times = pd.date_range("2024-01-01", periods=11, freq="min")
    assert timed(times, resample="5min").dataset.sample_time == 300
    for step, message in (("1M", "give a positive step"), (0, "positive"), (1e-9, "the limit")):
        with pytest.raises(ValueError, match=message):
            timed(times, resample=step)


def test_holes_in_inputs():
    u = [NAN, 1, NAN, NAN, 2, 3, 4, *[NAN] * 6, 5, 6]
    reading = read(pd.DataFrame({"u": u, "y": [1, NAN, 1] * 5}), inputs="u", outputs="y")
    assert pieces(reading) == [([1, 2, 3, 4, 5, 6], True), ([13, 14], True)]
    first = reading.dataset.batches[0]
    assert first.inputs[:, 0].tolist() == [1, 1, 1, 2, 3, 4]
    assert np.isnan(first.outputs).sum() == reading.columns[0].bridged == 2


def test_a_sparse_input_is_held_but_not_into_the_next_batch():
    u = np.where(np.arange(100) % 20 == 0, np.arange(100), NAN)
    frame = pd.DataFrame({"u": u, "y": 1, "b": ["A"] * 50 + ["B"] * 50})
    a, b = read(frame, inputs="u", outputs="y", batch="b").dataset.batches
    assert a.inputs[:, 0].tolist() == [row // 20 * 20 for row in range(50)]
    assert (b.name, b.rows[0], b.resumed) == ("B", 60, True)


@pytest.mark.parametrize("seed", range(10))
def test_rows_lead_back_to_the_file(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"b": np.repeat(["01", "=2"], 60), "t": np.tile(np.arange(60), 2)})
    frame = frame.assign(u=rng.normal(size=120), y=rng.normal(size=120))
    frame = frame.sample(n=115, random_state=seed).reset_index(drop=True)
    frame.to_csv("log.csv", index=False)
    reading = read([frame, "log.csv"], inputs="u", outputs="y", batch="b", time="t")
    whole = pd.concat([frame, frame], ignore_index=True)
    batches = reading.dataset.batches
    assert sorted(np.concatenate([batch.rows for batch in batches])) == list(range(230))
    assert reading.index["b"].tolist() == whole["b"].tolist()
    assert len({batch.name for batch in batches}) == 4
    for batch in batches:
        np.testing.assert_array_equal(batch.outputs[:, 0], whole["y"][batch.rows])
        assert (np.diff(whole["t"][batch.rows]) == 1).all()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("AABBAA", [([0, 1], False), ([4, 5], True), ([2, 3], False)]),
        ("ABABAB", [([0, 2, 4], False), ([1, 3, 5], False)]),
        ("A  B  ", [([0, 1, 2], False), ([3, 4, 5], False)]),
        ("AA  BB", [([0, 1], False), ([4, 5], False)]),
    ],
)
def test_batch_labels(labels, expected):
    frame = pd.DataFrame({"b": list(labels), "y": 1})
    assert pieces(read(frame, outputs="y", batch="b")) == expected


def test_exclusion():
    split = [([0], False), ([3, 4], True)]
    assert pieces(timed([10, 20, 30, 40, 50], exclude=["20..30"])) == split
    assert pieces(timed([10, 20, 30, 40, 50], exclude=["2..3"], time="none")) == split
    assert pieces(timed([10, 20, 20, 30, 40], exclude=["20..20"])) == split
    assert pieces(timed([10, 20, 30, 40, 50], exclude=["20..30"], resample=10)) == split
    times = pd.date_range("2024-01-01 12:00", periods=5, freq="12h")
    assert pieces(timed(times, exclude="2024-01-02..2024-01-02")) == split
    assert pieces(timed(times, exclude="2..3", time=None)) == split
    assert pieces(timed([1, 2, 3], exclude="..1")) == [([1, 2], True)]
    for span, message in (("7..9", "holds no row"), ("2-3", "FROM..TO"), ("1..", "No row is left")):
        with pytest.raises(ValueError, match=message):
            timed([1, 2, 3], exclude=span)


def test_prediction_files_may_lack_outputs_batch_and_time():
    frame = pd.DataFrame({"u": [1, 2]})
    options = {"inputs": ["u"], "outputs": ["y, top"], "batch": "b", "time": "t"}
    reading = read(frame, optional_outputs=True, **options)
    assert reading.dataset.outputs == ("y, top",)
    assert np.isnan(reading.dataset.batches[0].outputs).all()
    assert reading.index.shape == (2, 0)


def test_a_file_given_twice_is_refused():
    Path("log.csv").write_text("y\n1\n")
    with pytest.raises(ValueError, match="given 2 times"):
        read(["log.csv", "./log.csv"], outputs="y")


def test_suspect_values_and_columns_are_pointed_out():
    y = np.random.default_rng(0).normal(size=200)
    assert read(pd.DataFrame({"y": y}), outputs="y").notes == ()
    y[50:90], y[[5, 150]] = 0.5, -9999
    notes = read(pd.DataFrame({"y": y, "Batch": np.arange(200) // 50}), outputs="y").notes
    for expected in ("batch='Batch'", "flat at 0.5 in data rows 51 to 90", "missing=-9999"):
        assert expected in " ".join(notes)
