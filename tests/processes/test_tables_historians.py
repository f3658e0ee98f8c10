"""A plant's log gives its tidy form's result, however its historian exports it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from processes import ReadOptions, check_units, read

ROWS = 600
RNG = np.random.default_rng(0)
CHANGES = np.cumsum([0, 15, 8, 30, 60, 8, 200, 15, 30, 9, 45, 20, 70])
TIDY = pd.DataFrame(
    {
        "time": pd.date_range("2024-03-01", periods=ROWS, freq="min"),
        "OP": np.repeat(RNG.uniform(20, 80, len(CHANGES)), np.diff(CHANGES, append=ROWS)).round(3),
        "PV": RNG.normal(50, 5, ROWS).round(3),
    }
)
ON_CHANGE = TIDY.assign(OP=TIDY["OP"].where(TIDY.index.isin(CHANGES)))
FAULTY = (TIDY.index >= 100) & (TIDY.index < 130)
SECOND = pd.Timedelta("1s")


def long(wide):
    lines = wide.melt("time", var_name="tag").dropna()
    return lines.sort_values("time", kind="stable", ignore_index=True)


def saved(*tables, **options):
    names = [f"{number}.csv" for number in range(len(tables))]
    for name, table in zip(names, tables, strict=True):
        is_text = isinstance(table, str)
        Path(name).write_text(table if is_text else table.to_csv(index=False))
    return read(names, **{"inputs": "OP", "outputs": "PV", **options})


def assert_reads_as(reading, tidy):
    (batch,) = reading.dataset.batches
    np.testing.assert_array_equal(np.c_[batch.inputs, batch.outputs], tidy[["OP", "PV"]])
    np.testing.assert_array_equal(batch.time, tidy["time"])
    assert (reading.dataset.sample_time, reading.dataset.time_unit) == (60, "s")


def lengths(reading):
    return [len(batch) for batch in reading.dataset.batches]


OP, PV = ON_CHANGE[["time", "OP"]].dropna(), TIDY[["time", "PV"]]
LONG = long(ON_CHANGE)
OTHERS = long(TIDY[["time"]].assign(Mode="Auto", Other=1.5))
EXPORTS = {
    "long": [long(TIDY)],
    "long, on change": [LONG],
    "long, by tag": [LONG.sort_values(["tag", "time"])],
    "long, newest first": [LONG[::-1]],
    "long, shuffled": [LONG.sample(frac=1, random_state=0)],
    "long, other order": [LONG[["value", "tag", "time"]]],
    "long, other names": [LONG.set_axis(["When", "Messstelle", "Zahl"], axis=1)],
    "long, no header": [LONG.to_csv(index=False, header=False)],
    "long, title with tags": ["Tags,OP,PV\n\n" + LONG.to_csv(index=False)],
    "long, German": [LONG.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")],
    "long, stray spellings": [LONG.assign(tag=["op", "PV.", " pv", *LONG["tag"][3:]])],
    "long, tags that differ in case": [long(TIDY.assign(pv=1))],
    "long, other tags": [pd.concat([OTHERS, LONG]).sort_values("time", kind="stable")],
    "long, text first": [pd.concat([OTHERS, LONG])],
    "long, lines twice": [pd.concat([LONG, LONG[300:]])],
    "long, date and time": [LONG.assign(date=LONG["time"].dt.date, time=LONG["time"].dt.time)],
    "wide, on change": [ON_CHANGE],
    "a file for each tag": [OP, PV],
    "a long file for each tag": [long(PV), long(OP)],
    "a file for each tag and period": [PV[300:], OP[:5], PV[:300], OP[5:]],
    "side by side": [pd.concat([OP.reset_index(drop=True), PV], axis=1)],
    "side by side, same times": [pd.concat([TIDY[["time", "OP"]], PV], axis=1)],
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_give_the_tidy_result(export):
    assert_reads_as(saved(*EXPORTS[export]), TIDY)


def test_a_long_frame_gives_the_tidy_result_and_its_units():
    frame = LONG.assign(unit=LONG["tag"].map({"OP": "%", "PV": "m"})).astype({"tag": "category"})
    reading = read(frame, inputs="op", outputs="pv")
    assert_reads_as(reading, TIDY)
    assert reading.dataset.units == {"OP": "%", "PV": "m"}


def test_files_and_labels_with_every_tag_stay_batches():
    assert lengths(saved(long(TIDY), long(TIDY[:50]))) == [ROWS, 50]
    both = pd.concat([long(TIDY).assign(run="a"), long(TIDY[:50]).assign(run="b")])
    assert lengths(saved(both, batch="run")) == [ROWS, 50]


@pytest.mark.parametrize(
    ("good", "bad"), [("Good", "Bad"), ("OK", "Uncertain"), (192, 24), (0, 8), ("Good", "Clamped")]
)
@pytest.mark.parametrize("name", ["PV quality", "PV.Status", "Quality (PV)", "long"])
def test_bad_quality_is_unmeasured(name, good, bad):
    table = TIDY.assign(PV=TIDY["PV"].mask(FAULTY, 0))
    if name == "long":
        table = long(table)
        table["status"] = np.where(table["value"] == 0, bad, good)
    else:
        table[name] = np.where(FAULTY, bad, good)
    assert_reads_as(saved(table), TIDY.assign(PV=TIDY["PV"].mask(FAULTY)))
    assert saved(table, ignore_quality=True).columns[1].measured == ROWS


def test_a_bare_quality_judges_the_columns_before_it_but_a_machines_status_nothing():
    quality = np.where(FAULTY, "Bad", "Good")
    table = pd.concat([TIDY[["time", "OP"]].assign(Quality="Good"), PV[["PV"]]], axis=1)
    table.insert(4, "Quality", quality, allow_duplicates=True)
    assert_reads_as(saved(table), TIDY.assign(PV=TIDY["PV"].mask(FAULTY)))
    assert_reads_as(saved(TIDY.assign(Status=np.where(FAULTY, "Stopped", "Running"))), TIDY)
    assert_reads_as(saved(TIDY.assign(Status=FAULTY * 1, quality=TIDY["PV"].round())), TIDY)


def test_a_hold_is_said_and_can_be_overruled():
    assert "no_hold='OP'" in " ".join(saved(ON_CHANGE).notes)
    assert sum(lengths(saved(ON_CHANGE, no_hold="op"))) < ROWS
    with pytest.raises(ValueError, match=r"'PV' is in `hold=.*not an input"):
        saved(ON_CHANGE, hold="PV")


def test_a_bad_record_ends_a_hold():
    table = ON_CHANGE.astype({"OP": object})
    table.loc[200, "OP"] = "I/O Timeout"
    assert lengths(saved(table)) == [200, ROWS - 321]


SMOOTH = np.sin(np.arange(ROWS) / 40).round(5)


@pytest.mark.parametrize("values", [TIDY["OP"], SMOOTH, RNG.normal(size=ROWS)])
@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("form", [lambda wide: wide, long])
def test_an_outage_is_not_held(values, every, form):
    logged = (TIDY.index % every == 0) & ((TIDY.index < 100) | (TIDY.index >= 460))
    table = form(TIDY.assign(OP=np.where(logged, values, np.nan)))
    reading = saved(table)
    assert lengths(reading) == [101 - every, 140]
    assert "hold='OP'" in " ".join(reading.notes)
    assert lengths(saved(table, hold="OP")) == [ROWS]


def test_a_valve_that_ramps_and_rests_is_held():
    moves = np.where(np.arange(ROWS) % 70 < 12, np.repeat(RNG.normal(size=9), 70)[:ROWS], 0)
    tidy = TIDY.assign(OP=moves.cumsum().round(6))
    assert_reads_as(saved(tidy.assign(OP=tidy["OP"].where(moves != 0))), tidy)


def test_a_compressed_output_stays_unmeasured():
    kept = (RNG.random(ROWS) < 0.3) | TIDY.index.isin([0, ROWS - 1])
    sparse = TIDY["PV"].where(kept)
    assert_reads_as(saved(long(ON_CHANGE.assign(PV=sparse))), TIDY.assign(PV=sparse))


@pytest.mark.parametrize("form", ["files", "long", "wide"])
def test_a_change_between_two_rows_shows_in_the_second(form):
    early = OP.assign(time=OP["time"] - SECOND * RNG.integers(1, 60, len(OP)))
    wide = pd.concat([early, PV]).sort_values("time")
    assert_reads_as(
        saved(*{"files": [early, PV], "long": [long(wide)], "wide": [wide]}[form]), TIDY
    )


def test_a_rare_output_does_not_set_the_grid_of_an_input_that_changes_more_often():
    lab = TIDY["PV"].where(TIDY.index % 60 == 0)
    assert_reads_as(saved(long(ON_CHANGE.assign(PV=lab))), TIDY.assign(PV=lab)[:541])


def test_different_rates_are_joined_at_the_faster():
    slow = TIDY["PV"].where(TIDY.index % 10 == 0)
    assert_reads_as(saved(PV[::10], TIDY[["time", "OP"]]), TIDY.assign(PV=slow))


@pytest.mark.parametrize("resample", [None, "2min"])
def test_no_value_comes_from_later_than_its_row(resample):
    start, rng = TIDY["time"][0], np.random.default_rng(1)
    seconds = {tag: rng.uniform(5, 115, 400).cumsum().round(3) for tag in ("OP", "PV")}
    tags = [pd.DataFrame({"time": start + SECOND * s, t: s}) for t, s in seconds.items()]
    reading = saved(long(pd.concat(tags)), resample=resample)
    (batch,) = reading.dataset.batches
    step = reading.dataset.sample_time
    assert step == (120 if resample else 60)
    assert resample or "one every 60 s" in " ".join(reading.notes)
    age = ((batch.time - start.to_numpy()) / SECOND)[:, None] - np.c_[batch.inputs, batch.outputs]
    assert np.nanmin(age) > -1e-5
    assert np.nanmax(age[:, 1]) < step


def test_a_long_silence_is_a_gap():
    later = ON_CHANGE.assign(time=ON_CHANGE["time"] + pd.Timedelta(days=9000))
    reading = saved(long(pd.concat([ON_CHANGE, later])))
    assert [(len(b), b.resumed) for b in reading.dataset.batches] == [(ROWS, False), (ROWS, True)]


@pytest.mark.parametrize("start", ["2024-03-31 00:00", "2024-10-27 01:00"])
@pytest.mark.parametrize("by_tag", [False, True])
def test_tags_stay_aligned_over_a_change_of_the_clocks(start, by_tag):
    times = pd.date_range(start, periods=ROWS, freq="min", tz="Europe/Berlin")
    lines = long(ON_CHANGE.assign(time=times))
    lines["time"] = lines["time"].dt.tz_localize(None)
    reading = saved(lines.sort_values("tag", kind="stable") if by_tag else lines)
    (batch,) = reading.dataset.batches
    np.testing.assert_array_equal(np.c_[batch.inputs, batch.outputs], TIDY[["OP", "PV"]])
    np.testing.assert_array_equal(reading.index["time"], times.tz_localize(None))


def test_a_range_is_excluded_from_a_long_export():
    assert lengths(saved(LONG, exclude="2024-03-01 01:40..2024-03-01 02:09")) == [100, 470]


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([OP[:3], PV[300:]], {}, "no period in common"),
        ([OP[["OP"]], PV], {}, "needs to know the times in 0.csv"),
        ([OP.assign(time=CHANGES), PV], {}, "cannot be joined by time"),
        ([TIDY, PV], {}, "1.csv has no column 'OP'"),
        ([LONG], {"outputs": "PW"}, "no tag 'PW'"),
        ([LONG], {"time": "none"}, "A long export needs to know the times"),
        ([pd.concat([LONG, LONG.assign(value=1)])], {}, "two values for one time.*batch="),
        ([LONG.assign(unit=np.where(LONG.index < 300, "m", "ft"))], {}, "in ft and in m"),
        ([LONG.set_axis(["time", "tag", "low"], axis=1).assign(high=1)], {}, "name that one"),
        ([LONG.assign(tag=LONG["tag"].drop_duplicates())], {}, "line 4.*has no tag"),
        ([TIDY.assign(OP="A")], {}, "'OP' is always 'A'"),
        ([TIDY.assign(OP=np.where(FAULTY, "5 bar", "7 bar"))], {}, "'7 bar' is not a number"),
    ],
)
def test_unfit_exports_are_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        saved(*tables, **options)


MODES = np.repeat(["B", "A", "C"], ROWS // 3)


@pytest.mark.parametrize("form", [lambda wide: wide, long])
@pytest.mark.parametrize("on_change", [False, True])
def test_a_text_input_becomes_indicators(form, on_change):
    modes = pd.Series(MODES)
    table = TIDY.assign(mode=modes.drop_duplicates() if on_change else modes)
    dataset = saved(form(table), inputs="mode,OP").dataset
    assert dataset.inputs == ("mode=B", "mode=C", "OP")
    expected = np.c_[MODES == "B", MODES == "C", TIDY["OP"]]
    np.testing.assert_array_equal(dataset.batches[0].inputs, expected)


def test_a_later_file_is_read_like_the_first():
    files = [TIDY.assign(mode=mode, OP=ON_CHANGE["OP"]) for mode in "AB"]
    first = saved(*files, inputs="OP,mode", missing=-1).dataset
    like = ReadOptions.from_json(json.loads(json.dumps(first.options.to_json())))
    assert like == first.options
    later = {"inputs": first.inputs, "like": like, "optional_outputs": True}
    table = ON_CHANGE[:10].assign(mode=" b", PV=-1)
    (batch,) = saved(table, **later).dataset.batches
    assert batch.inputs.tolist() == [[TIDY["OP"][0], 1]] * 10
    assert np.isnan(batch.outputs).all()
    assert lengths(saved(OP, **{**later, "inputs": "OP"})) == [CHANGES[-1] + 1]
    with pytest.raises(ValueError, match="line 2, column 'mode': 'D' is an unknown mode"):
        saved(table.assign(mode="D"), **later)


@pytest.mark.parametrize(
    ("unit", "same", "other"),
    [
        ("m3/h", "M³/hr", "l/s"),
        ("°C", "deg C", "°F"),
        ("MW", "megawatts", "mW"),
        ("l/min", "Liters per minute", "l/h"),
        ("%", "percent", "ppm"),
    ],
)
def test_units_must_agree_but_their_spelling_need_not(unit, same, other):
    dataset = saved(f"OP,PV\n{unit},m\n1,2\n").dataset
    check_units(dataset, {"op": same})
    check_units(saved("OP,PV\n1,2\n").dataset, {"OP": other})
    with pytest.raises(ValueError, match=f"'OP' is in {unit}, but {other} is expected"):
        check_units(dataset, {"OP": other})


def test_files_that_are_named_after_their_tags():
    for table, tag in ((OP, "OP"), (PV, "PV")):
        table.set_axis(["Timestamp", "Value"], axis=1).to_csv(f"{tag}.csv", index=False)
    assert_reads_as(read(["OP.csv", "PV.csv"], inputs="op", outputs="PV"), TIDY)
