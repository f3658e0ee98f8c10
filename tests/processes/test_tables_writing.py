"""What is written reads back, runs no formula and destroys nothing."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from processes import check_destination, read, write_table


@pytest.mark.parametrize("path", ["out.csv", "out.parquet"])
def test_names_labels_and_every_bit_read_back(path):
    names = ["=1+1", "@x", "-dP, top", "°C"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 4)), columns=names)
    write_table(frame.assign(b="+cmd"), path)
    reading = read(path, outputs=names, batch="b")
    (batch,) = reading.dataset.batches
    assert (reading.dataset.outputs, batch.name) == (tuple(names), "+cmd")
    np.testing.assert_array_equal(batch.outputs, frame)


def test_formulas_stay_text_and_numbers_stay_numbers():
    write_table(pd.DataFrame({"=a": ["@b", " =c", "-1.5", "-1+2"], "y": -1.0}), "out.csv")
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=a", "'@b", "' =c", "-1.5", "'-1+2"]
    assert rows[1][1] == "-1.0"


def test_an_input_is_never_overwritten():
    Path("log.csv").write_text("precious")
    os.link("log.csv", "link.csv")
    for path in ("log.csv", Path("log.csv").resolve(), "link.csv"):
        with pytest.raises(ValueError, match="would overwrite the input"):
            write_table(pd.DataFrame({"y": [1]}), path, protect=["log.csv"])
    assert Path("log.csv").read_text() == "precious"


@pytest.mark.parametrize(("path", "message"), [(".", "is a folder"), ("no/out.csv", "not exist")])
def test_unusable_destinations(path, message):
    with pytest.raises(ValueError, match=message):
        check_destination(path)


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def fail(frame, path, **options):
        Path(path).write_text("half")
        raise OSError("disk full")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fail)
    with pytest.raises(OSError, match="disk full"):
        write_table(pd.DataFrame({"y": [1]}), "out.csv")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
