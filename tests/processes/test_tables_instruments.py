"""Files as instruments, loggers and other programs write them, and the advice that they get."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from processes import TableFormat, as_flags, check_sample_time, continue_time, read

RNG = np.random.default_rng(0)
VALUES = RNG.normal(5, 1, (40, 2)).round(3)
SECONDS = np.arange(40) / 4
STAMPS = pd.date_range("2023-05-17 06:00", periods=40, freq="min")


def lines(times, values=VALUES):
    return "".join(f"{time},{u},{y}\n" for time, (u, y) in zip(times, values, strict=False))


def load(text, **options):
    Path("log.csv").write_text(text)
    return read("log.csv", **{"inputs": "u", "outputs": "y", **options})


def assert_values(reading, values=VALUES):
    found = np.concatenate([np.c_[b.inputs, b.outputs] for b in reading.dataset.batches])
    np.testing.assert_array_equal(found, values)


def advice(message, name):
    return ast.literal_eval(re.search(f"`{name}=([^`]*)`", message)[1])


@pytest.mark.parametrize(
    ("header", "times", "step", "units"),
    [
        ("time/s,u,y", SECONDS, 0.25, {}),
        ("~Time[s],u,y", SECONDS, 0.25, {}),
        ("Test_Time(s),u,y", SECONDS, 0.25, {}),
        ("Trace,u,y\nGain =,100,20\nFilter,off,off\nt (s),in (V),out (V)", SECONDS, 0.25, "VV"),
        ("x,u,y\ns,V,mA\nOffset,1,2", SECONDS, 0.25, ["V", "mA"]),
        ("N,u,y,Start,Step\nIndex,V,V,0,2e-3", range(40), None, "VV"),
        ("Time,u,y\n,u,y\n,Pump 2 speed,Level\n,rpm,%", STAMPS, 60, ["rpm", "%"]),
        ("Time,u,y\n,Pump 2 speed,Tank level", STAMPS, 60, {}),
        ("Time,u,y\n,u,y", STAMPS, 60, {}),
        ("Time,u,y\n,rpm,m\n,0,0\n,3000,8", STAMPS, 60, ["rpm", "m"]),
        ("Time,u,y\nTS,Volts,Deg C\n,Avg,Smp", STAMPS, 60, ["Volts", "Deg C"]),
    ],
)
def test_headers(header, times, step, units):
    reading = load(f"{header}\n{lines(times)}")
    assert_values(reading)
    dataset = reading.dataset
    assert (dataset.sample_time, dataset.time_unit) == (step, "s" if step else None)
    assert [column.unit for column in reading.columns] == (list(units) or [None, None])


def test_numbered_channels_above_units():
    reading = load("axis,2,1\ns,V,A\n" + lines(SECONDS), inputs="2", outputs="1")
    assert_values(reading)
    assert reading.dataset.units["1"] == "A"


@pytest.mark.parametrize("rows", [1, 2, 8])
def test_fewer_data_rows_than_title_rows(rows):
    title = "".join(f"Setting {letter},{n}\n" for n, letter in enumerate("abcdefghijklmnop"))
    assert_values(load(f"{title}X,u,y,Remark\n" + lines([""] * rows)), VALUES[:rows])


def test_labels_that_turn_into_numbers_are_not_header():
    assert_values(load("b,u,y\n" + lines(["A"] * 5 + ["2"] * 35), batch="b"))


@pytest.mark.parametrize("resample", [None, "1min"])
@pytest.mark.parametrize("at", ["06:10:07", "06:10:30", "06:10:00", "06:39:45", "09:00:00"])
def test_event_rows_are_no_samples(at, resample):
    rows = sorted([*lines(STAMPS).splitlines(), f"2023-05-17 {at},,,lid opened"])
    reading = load("Time,u,y,event\n" + "\n".join(rows) + "\n", resample=resample)
    assert_values(reading)
    assert len(reading.dataset.batches) == 1


@pytest.mark.parametrize("form", ["%m/%d  %H:%M:%S", "%d.%m. %H:%M", "%b %d %H:%M:%S", "%d-%b"])
@pytest.mark.parametrize("start", ["2022-12-20", "2024-02-20", "2023-02-20"])
def test_stamps_with_no_year(form, start):
    days = pd.date_range(start, periods=20).append(pd.date_range(start, periods=120)[100:])
    reading = load("Date/Time,u,y\n" + lines(days.strftime(form)))
    assert [len(batch) for batch in reading.dataset.batches] == [20, 20]
    assert reading.dataset.sample_time == 86400


def test_monday_follows_friday():
    reading = load("Date,u,y\n" + lines(pd.bdate_range("2023-03-06", periods=40).date))
    assert ([len(b) for b in reading.dataset.batches], reading.dataset.sample_time) == ([40], 86400)
    assert continue_time(reading, 2)["Date"].tolist() == ["2023-05-01", "2023-05-02"]


@pytest.mark.parametrize("digits", [5, 10])
def test_serial_dates_are_dates(digits):
    text = "Time,u,y\n" + lines((45063.25 + np.arange(40) / 1440).round(digits))
    for resample in (None, 60):
        np.testing.assert_array_equal(load(text, resample=resample).dataset.batches[0].time, STAMPS)
    assert load("Time,u,y\n" + lines(45063 + SECONDS)).dataset.sample_time == 0.25


def workbook(rows, time_format="General"):
    book = openpyxl.Workbook()
    for row in [["Time", "u", "y", "other"], *rows]:
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = time_format
    book.save("log.xlsx")
    return read("log.xlsx", inputs="u", outputs="y")


@pytest.mark.parametrize("time_format", ["h:mm:ss", "[h]:mm:ss"])
@pytest.mark.parametrize("hours", [1, 60])
def test_workbook_times_run_past_a_day(time_format, hours):
    reading = workbook([[k * hours / 24, *row] for k, row in enumerate(VALUES)], time_format)
    assert_values(reading)
    assert (reading.dataset.sample_time, reading.dataset.time_unit) == (3600 * hours, "s")


def test_formulas_with_no_value_are_refused_where_they_matter():
    rows = [[k, *row, "=1+1"] for k, row in enumerate(VALUES)]
    assert_values(workbook([*rows, ["Total", "=SUM(B2:B41)", "=SUM(C2:C41)"]]))
    rows[3][2] = "=B5*2"
    with pytest.raises(ValueError, match="row 5, column 'y' has a formula with no stored value"):
        workbook(rows)


@pytest.mark.parametrize(
    ("variables", "names", "version"),
    [
        ({"u": VALUES[:, 0], "y": VALUES[:, 1:], "Ts": 0.1, "other": np.ones(9)}, "u y", "5"),
        ({"u": VALUES[:, 0], "y": VALUES[:, 1]}, "u y", "4"),
        ({"data": VALUES, "about": "a tank"}, "1 2", "5"),
        ({"data": VALUES.T}, "1 2", "5"),
        ({"u": VALUES[:, ::-1], "y": VALUES[:, 1]}, "u2 y", "5"),
        ({"log": {"u": VALUES[:, 0], "y": VALUES[:, 1]}}, "u log.y", "5"),
    ],
)
def test_matlab_files(variables, names, version):
    scipy.io.savemat("log.mat", variables, format=version, do_compression=True)
    assert_values(read("log.mat", inputs=names.split()[0], outputs=names.split()[1]))


def test_unfit_matlab_files():
    scipy.io.savemat("log.mat", {"u": np.ones(3), "y": np.ones(400)})
    with pytest.raises(ValueError, match="u has 3, y has 400"):
        read("log.mat", inputs="u", outputs="y")
    whole = Path("log.mat").read_bytes()
    for content, message in ((whole[:300], "cannot be read"), (whole[:124] + b"\0\2IM", "-v7")):
        Path("log.mat").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            read("log.mat", outputs="y")


def test_a_clean_file_gets_no_notes():
    rng, k = np.random.default_rng(0), np.arange(600)
    steps = np.repeat(rng.uniform(size=30), [10] * 29 + [310])
    signals = {
        "held": steps,
        "excitation": np.repeat(rng.normal(size=600), np.where(k % 12, 1, 25))[:600],
        "ramped": np.interp(k, [0, 100, 300, 400, 600], [0, 5, 5, 9, 2]),
        "settled": (np.exp(-k / 10) * (k < 300) + np.sin(k / 9) * (k > 300) + 3).round(3),
        "rain": rng.exponential(5, 600).round(1) * (rng.random(600) < 0.2) * (abs(k - 300) > 50),
        "saturated": np.clip(60 * np.sin(k / 30) + rng.normal(50, 1, 600), 0, 100),
    }
    frame = pd.DataFrame(signals).assign(y=rng.normal(size=600))
    assert read(frame, outputs=list(signals)).notes == ()
    assert read(frame, inputs=list(signals), outputs="y").notes == ()


@pytest.mark.parametrize("options", [{}, {"time": "time"}, {"resample": "1min"}])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_advice_on_a_frozen_sensor_takes_out_just_those_rows(options, zone):
    y = np.random.default_rng(0).normal(size=200)
    y[50:90] = 0.5
    times = pd.date_range("2024-01-01", periods=200, freq="min", tz=zone)
    frame = pd.DataFrame({"time": times, "y": y})
    span = advice(" ".join(read(frame, outputs="y", **options).notes), "exclude")
    batches = read(frame, outputs="y", exclude=span, **options).dataset.batches
    assert [len(batch) for batch in batches] == [50, 110]


def test_resampling_is_never_a_way_to_lose_the_record():
    text = "time,u,y\n" + lines(SECONDS)
    with pytest.raises(ValueError, match="longer than the whole record"):
        load(text, resample=60)
    with pytest.raises(ValueError, match=r"same unit\.$"):
        check_sample_time(load(text).dataset, 60)
    assert load(text.replace("time", "time (h)"), resample="30min").dataset.sample_time == 0.5


def test_arguments_become_flags():
    message = "`batch='run no'`, `missing=-1e+30`, `missing=''`, `ignore_quality=True`, "
    message += "`table_format=TableFormat(date_order='dmy')`"
    flags = "--batch 'run no', --missing=-1e+30, --missing '', --ignore-quality, --date-order dmy"
    assert as_flags(message) == flags
    assert as_flags("`set={'a': 0}` `range={'b': (1, 2)}`") == "--set a=0 --range b=1:2"


def test_the_shared_instrument_files(real_data):
    folder = real_data.parent / "faults" / "files"
    if not folder.is_dir():
        pytest.skip("the instrument files are not in ../shared/faults/files")
    for case in json.loads((folder / "cases.json").read_text()):
        options, right = case["read"], case["right"]
        options["table_format"] = TableFormat(decimal=options.pop("decimal", None))
        if "irregular" in right.get("outcome", ""):
            with pytest.raises(ValueError, match="irregular"):
                read(folder / case["file"], **options)
            continue
        dataset = read(folder / case["file"], **options).dataset
        rows = np.concatenate([np.c_[batch.inputs, batch.outputs] for batch in dataset.batches])
        assert len(rows) == right["rows"]
        assert rows[[0, -1]].tolist() == [list(right[end].values()) for end in ("first", "last")]
        assert isinstance(right["sample_time"], str) or dataset.sample_time == right["sample_time"]
        assert dataset.units == right.get("units", dataset.units)
