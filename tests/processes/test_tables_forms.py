"""Every ordinary form of a file gives the clean file's result, and the rest a clear message."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from processes import TableFormat, as_flags, read
from processes._tables import _load, _text

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "time": pd.date_range("2024-01-12", periods=40, freq="6h"),
        "flow µ": RNG.normal(1200, 400, 40).round(2),
        "temp °C": RNG.normal(0, 5, 40).round(3),
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


def csv(frame=CLEAN, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def grouped(marks):
    flow = CLEAN["flow µ"].map("{:,.2f}".format).str.translate(str.maketrans(",.", marks))
    return csv(CLEAN.assign(**{"flow µ": flow}), sep=";", decimal=marks[1])


def load(content, name="log.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read(name, **options)


def outputs(content, names="y", **options):
    batches = load(content, outputs=names, **options).dataset.batches
    return np.concatenate([batch.outputs for batch in batches]).ravel()


FORMS = {
    "clean": TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "doubled line ends": TEXT.replace("\n", "\r\r\n"),
    "no final newline": TEXT.rstrip(),
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{f"separator {sep!r}": csv(sep=sep) for sep in ";\t|"},
    "decimal comma": csv(sep=";", decimal=","),
    "quoted decimal comma": csv(decimal=","),
    **{f"thousands {marks!r}": grouped(marks) for marks in (",.", ".,", "\xa0,", "'.")},
    "quotes": csv(quoting=1),
    "quotes after spaces": csv(quoting=1).replace(",", ", "),
    "spaces": TEXT.replace(",", " , "),
    "aligned": TEXT.replace(",", "   "),
    "aligned, commented header": "# " + TEXT.replace(",", "   "),
    "exponents": csv(float_format="%.16E"),
    "minus sign": TEXT.replace(",-", ",−"),
    "titles": "Plant 7\nExported,2024-02-01\nInterval,6\n\n" + TEXT,
    "separator line": "sep=;\n" + csv(sep=";"),
    "group names": "When,Feed,Tank\n" + TEXT,
    "units": f"{HEADER}\n,[l/h],°C\n{BODY}",
    "no units": f"{HEADER}\n,-,-\n{BODY}",
    "capitals": f"TIME , Flow µ,Temp  °c\n{BODY}",
    "trailing commas": TEXT.replace("\n", ",\n"),
    "trailing commas in data only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "empty rows": TEXT.replace("\n2024-01-13 06", "\n\n  \n,,\n2024-01-13 06") + ",,\n\n",
    "comments": TEXT.replace("\n2024-01-13 06", "\n# off, 2 min\nPump restarted\n2024-01-13 06"),
    "totals": TEXT + "\nTotal,1,2\nEnd of report\n",
    "last line cut short": TEXT + "2024-01-22 00:00:00,12",
    "code fence": f"```csv\n{TEXT}```\n",
    "column order": csv(CLEAN.iloc[:, ::-1]),
    "remarks": csv(CLEAN.assign(remark=["valve, stuck\nagain"] + [""] * 39)),
    "newest first": csv(CLEAN.iloc[::-1]),
    "shuffled": csv(CLEAN.sample(frac=1, random_state=0)),
    **{
        form: csv(date_format=form)
        for form in (
            *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%Y/%m/%d %H:%M"),
            *("%Y-%m-%dT%H:%M:%S.%fZ", "%d-%b-%y %H:%M", "%b %d, %Y %H:%M", "%Y%m%d%H%M"),
        )
    },
}


def assert_clean(source, time="time"):
    dataset = read(source, inputs="flow µ", outputs="temp °C", time=time).dataset
    (batch,) = dataset.batches
    np.testing.assert_array_equal(np.c_[batch.inputs, batch.outputs], CLEAN.iloc[:, 1:])
    np.testing.assert_array_equal(batch.time, CLEAN["time"])
    assert dataset.sample_time == 6 * 3600


@pytest.mark.parametrize("time", ["time", None])
@pytest.mark.parametrize("form", FORMS)
def test_text_forms_give_the_clean_result(form, time):
    content = FORMS[form]
    Path("log.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert_clean("log.csv", time)


def test_frames_workbooks_and_parquet_give_the_clean_result():
    CLEAN.set_index("time").to_parquet("log.parquet")
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame({"About": ["plant 7"]}).to_excel(book, sheet_name="Notes")
        CLEAN.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
    frames = [CLEAN, CLEAN.set_index("time"), CLEAN.astype(str), CLEAN.astype(object)]
    for source in [
        "log.parquet",
        "log.xlsx",
        *frames,
        CLEAN.convert_dtypes(dtype_backend="pyarrow"),
    ]:
        assert_clean(source)


def test_like_sheets_must_be_chosen_between():
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame({"y": [1, 2]}).to_excel(book, sheet_name="Jan", index=False)
        pd.DataFrame({"y": [1.234, "Bad", "2,5"]}).to_excel(book, sheet_name="Feb", index=False)
    with pytest.raises(ValueError, match=r"'Jan', 'Feb'.*sheet="):
        read("log.xlsx", outputs="y")
    for sheet in ("feb", "2"):
        reading = read("log.xlsx", outputs="y", table_format=TableFormat(sheet=sheet, decimal=","))
        np.testing.assert_array_equal(
            reading.dataset.batches[0].outputs[:, 0], [1.234, np.nan, 2.5]
        )


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_every_bit_of_a_number_is_read(options):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(1000, 2)) * 10.0 ** rng.integers(-300, 300, (1000, 2))
    text = csv(pd.DataFrame(values, columns=["x", "y"]), **options)
    np.testing.assert_array_equal(outputs(text, "x,y"), values.ravel())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "µS", "débit m³/h", "Größe", "T [°C] ± µ", "Å", "€/m²"])
def test_short_western_files_keep_their_names(name, encoding):
    assert load(f"{name}\n1\n".encode(encoding), outputs=name).dataset.outputs == (name,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("last", ["A", "Ä"])
def test_the_end_of_a_long_file_is_decoded_too(last, encoding):
    text = "b,y\n" + "A,1\n" * 20_000 + f"{last},2\n"
    assert load(text.encode(encoding), outputs="y", batch="b").dataset.batches[-1].name == last


def test_text_cells_in_a_frame_share_a_decimal_mark():
    frame = pd.DataFrame({"x": ["1.250,5", "2"], "y": ["1.550", "987"], "z": [1.234, 2.345]})
    (batch,) = read(frame, outputs="y,z").dataset.batches
    assert batch.outputs.tolist() == [[1550, 1.234], [987, 2.345]]


def test_other_encodings_can_be_named():
    content = "расход\n1\n".encode("cp1251")
    with pytest.raises(ValueError, match="encoding="):
        load(content, outputs="расход")
    assert outputs(content, "расход", table_format=TableFormat(encoding="cp1251")) == [1]


@pytest.mark.parametrize(
    ("text", "names", "options", "expected"),
    [
        ("1,2\n3,4\n5,6.5\n", "2", {}, [2, 4, 6.5]),
        ("Plant 7\n1 2 3\n4 5 6\n", "3", {}, [3, 6]),
        ("1,Bad,3\n4,5,6\n", "2", {}, [np.nan, 5]),
        ("y,101,102\n1,2,3\n4,5,6\n", "y,102", {}, [1, 3, 4, 6]),
        ("y\n1,5\n2\n3,25\n", "y", {}, [1.5, 2, 3.25]),
        ("1,5\n2,5\n", "1", {"table_format": TableFormat(decimal=",")}, [1.5, 2.5]),
        ("1,5\n2,5\n", "1", {"table_format": TableFormat(decimal=".")}, [1, 2]),
        ("x;y\n0,5;1.234\n1,5;987\n", "y", {}, [1234, 987]),
        (
            "x;y\n1;1,234\n2;2,345\n",
            "y",
            {"table_format": TableFormat(decimal=",")},
            [1.234, 2.345],
        ),
        ('y\n1\n""\n3\n\n', "y", {}, [1, np.nan, 3]),
        ("y\n1\n\n3\n\n", "y", {"missing": [""]}, [1, np.nan, 3]),
        ("x,y\n1,#N/A\n2,I/O Timeout\n3,inf\n4,5\n6\n", "y", {}, [*[np.nan] * 3, 5, np.nan]),
        (
            "x,y\n1,Frozen\n2,-9999.0\n3,4\n",
            "y",
            {"missing": ["frozen", -9999]},
            [np.nan, np.nan, 4],
        ),
        ("x,y\n1,TRUE\n2,off\n", "y", {}, [1, 0]),
        ('"a, b",c,"d (e,f)"\n1,2,3\n', ["a, b", "c,d (e,f)"], {}, [1, 2, 3]),
        ("T,t\n1,2\n", "t", {}, [2]),
    ],
)
def test_small_files(text, names, options, expected):
    np.testing.assert_array_equal(outputs(text, names, **options), expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "log.csv has no data rows"),
        ("x,y\n", {}, "log.csv has no data rows"),
        (b"\x1f\x8b\x08\0\0\x81", {}, "--encoding"),
        (b"PK\x03\x04junk", {}, "no readable workbook"),
        (b"PAR1\0junk", {}, "damaged Parquet"),
        ("x,y\n1,2\n\n3,high\n4,5\n", {}, "log.csv, line 4, column 'y': 'high' is not a number"),
        ("x,y\n1,about 2\n3,4\n5,6\n", {}, "line 2, column 'y': 'about 2' is not a number"),
        ("x;y\n1;1,234\n2;2,345\n", {}, "give --decimal"),
        ("x;y\n1;1.234\n2;987\n", {}, "give --decimal"),
        ("x;y\n1;1,5\n2;2.5\n", {}, "does not fit the decimal mark"),
        ("1,5\n2,5\n", {"outputs": "1"}, "one number or two columns"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", {}, "line 2 has more cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", {}, "line 3 has more cells"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n1 2 3\n", {}, "line 3 does not have 3 cells"),
        ('y,note\n1,a\n2,"b\n3,c\n4,d\n', {}, "line 3 has a stray quote"),
        ("y\nhigh\nlow\n", {}, "'high' is not a number"),
        ("y\n1\n\n3\n4\n", {}, "line 3 is empty, and with one column"),
        ("x,level\n1,2\n", {"outputs": "levle"}, "no column 'levle'. Did you mean 'level'?"),
        ("y,y\n1,2\n", {}, "columns 1 and 2 are all named 'y'"),
        ("x,y\n1,2\n", {"inputs": "Y"}, "'y' is in both --inputs and --outputs"),
        ("x,y\n1,\n2,\n", {}, "'y' has no measured values"),
        ("x,y\n,1\n,2\n", {"inputs": "x"}, "'x' has no values"),
        ("t,tag,value\n1,x,2\n1,y,3\n2,x,4\n2,y,5\n", {"outputs": "z"}, "tags are 'x', 'y'"),
        ("t,tag,value\n1,x,2\n2,y,3\n3,x,4\n4,y,5\n", {"outputs": "value"}, "long export"),
    ],
)
def test_unfit_files_are_refused_with_the_cause(content, options, message):
    with pytest.raises(ValueError) as refusal:  # noqa: PT011
        load(content, **{"outputs": "y", **options})
    assert "--" not in str(refusal.value)
    assert message in as_flags(str(refusal.value))


@pytest.mark.parametrize(
    ("module", "limit", "what"),
    [(_load, "MAX_BYTES", "bytes"), (_load, "MAX_ROWS", "rows"), (_text, "MAX_COLUMNS", "columns")],
)
def test_limits(monkeypatch, module, limit, what):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ValueError, match=f"{what} and the limit is 2"):
        load(TEXT, outputs="temp °C")


def test_summary():
    reading = load("u,y,other\nl/h,(m),\n2,,0\n,5,0\n1,3,0\n", inputs="U", outputs="y")
    assert [tuple(vars(column).values()) for column in reading.columns] == [
        ("u", "input", "l/h", 2, 1, 2, 2, 1),
        ("y", "output", "m", 5, 3, 5, 2, 0),
    ]
    assert reading.unused == ("other",)


@pytest.mark.parametrize(
    ("raw", "inputs", "names"),
    [
        ("cascaded_tanks/dataBenchmark.csv", "uEst", "yEst"),
        ("cstr/cstr.dat", "2", "3,4"),
        ("steam_generator/steamgen.dat", "2,3,4,5", "6,7,8,9"),
        ("debutanizer/debutanizer_data.txt", "u1,u2,u3,u4,u5,u6,u7", "y"),
        ("santafe_laser/santafelaser.csv", (), "1"),
        ("sunspots/SN_m_tot_V2.0.csv", (), "4"),
    ],
)
def test_published_files_match_their_tidy_copies(real_data, raw, inputs, names):
    tidy = np.loadtxt((real_data / raw).with_name("train.csv"), delimiter=",", skiprows=1, ndmin=2)
    (batch,) = read(real_data / raw, inputs=inputs, outputs=names).dataset.batches
    np.testing.assert_array_equal(np.c_[batch.inputs, batch.outputs][: len(tidy)], tidy)


def test_published_silverbox_and_penicillin_files(real_data):
    silverbox = read(real_data / "silverbox/SNLS80mV.csv", inputs="V1", outputs="V2")
    assert silverbox.columns[1].measured == 2**17
    biomass = "Offline Biomass concentratio(X_offline:X(g L^{-1}))"
    path = real_data / "indpensim/indpensim_batches_01_10.csv"
    dataset = read(path, outputs=biomass, batch="batch_id", time="Time (h)").dataset
    assert (len(dataset.batches), sum(map(len, dataset.batches))) == (10, 11585)
    assert dataset.sample_time == 0.2
