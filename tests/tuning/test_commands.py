import io
import json
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import esn_core
from studies._cli import main

QUICK = "--trials 12 --workers 1 --set n_units=30"
FIT = f"fit log.csv --inputs inflow --outputs level {QUICK}"


@pytest.fixture
def esn(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    """A folder with two logs and a fit of the first, and what that fit printed."""
    folder = tmp_path_factory.mktemp("tank")
    with chdir(folder), redirect_stdout(io.StringIO()):
        for options in ("--samples 600 --out log.csv", "--samples 300 --seed 1 --out new.csv"):
            assert main(f"simulate conic-tank {options}".split()) == 0
        with redirect_stdout(io.StringIO()) as printed:
            assert main(f"{FIT} --out m.esn --json".split()) == 0
    return folder, printed.getvalue()


@pytest.fixture
def tank(first_fit):
    folder, printed = first_fit
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return json.loads(printed)


def test_fit_prints_the_promised_json_and_is_listed(esn, tank):
    assert {"study", "trials", "best_params", "seconds", "unseen"} <= set(tank)
    assert tank["unseen"]["mse"]["level"] < tank["baselines"]["linear"]["mse"]["level"]
    listed = " ".join(esn("list").out.split())
    assert f"{tank['study']} 12/12 done" in listed
    assert f"+ {tank['studies']['trained']} 2/2 done" in listed
    again = esn(FIT)
    assert "horizon of 120 rows" in again.out
    assert "inflow  input" in again.err


def test_the_readmes_log_is_not_taken_for_a_faulty_one(esn):
    esn("simulate conic-tank --out log.csv")
    printed = "".join(
        esn("fit log.csv --inputs inflow --outputs level --family linear --workers 1")
    )
    assert "Unseen error" in printed
    assert "frozen" not in printed
    assert "marker" not in printed


def test_predict_sees_measured_outputs_only_in_the_warmup(esn, tank):
    new = pd.read_csv("new.csv")
    new.assign(level=new.level.where(new.index < 40, 0))[["level", "inflow"]].to_csv(
        "other.csv", index=False
    )
    printed = json.loads(esn("predict m.esn new.csv --warmup 40 --out a.csv --json").out)
    esn("predict m.esn other.csv --warmup 40 --out b.csv")
    a = pd.read_csv("a.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert list(a) == ["level", "level_low", "level_high", "phase", "extrapolated"]
    assert a.phase.tolist() == ["warmup"] * 40 + ["free"] * 260
    assert ((a.level_low < a.level) & (a.level < a.level_high)).all()
    assert printed["errors"]["mse"]["level"] == pytest.approx(
        ((a.level - new.level)[40:] ** 2).mean()
    )


def test_predict_without_outputs_starts_cold(esn, tank):
    new = pd.read_csv("new.csv")
    new[["inflow"]].to_csv("plan.csv", index=False)
    assert "warm-up of 0" in esn("predict m.esn plan.csv --out p.csv").out
    assert (pd.read_csv("p.csv").level - new.level)[100:].abs().mean() < 1
    assert "no values of 'level'" in esn("predict m.esn plan.csv --warmup 5", 2).err


def test_predict_gives_its_reasons_for_doubt(esn, tank):
    assert "learned from this data" in esn("predict m.esn log.csv").err
    new = pd.read_csv("new.csv")
    new.loc[100:109, "inflow"] = 400
    new.to_csv("new.csv", index=False)
    notes = esn("predict m.esn new.csv").err
    assert "'inflow' leaves its training range" in notes
    assert "101-110" in notes
    assert "learned from" not in notes


def test_a_diverged_run_is_named_and_left_empty(esn):
    growth = pd.DataFrame({"x": 1.05 ** np.arange(60)})
    growth.to_csv("x.csv", index=False)
    esn_core.ESN(n_units=0, washout=1).fit(None, growth).save("m.esn")
    assert "diverged at row" in esn("predict m.esn x.csv --steps 500 --out p.csv").err
    written = pd.read_csv("p.csv").x
    assert (len(written), written.max() < 1000, written.isna().iloc[-1]) == (560, True, True)


def test_a_series_is_forecast_with_its_dates(esn):
    dates = pd.date_range("2001-01-01", periods=412, freq="MS").strftime("%Y-%m-%d")
    wave = pd.DataFrame({"month": dates, "x": np.sin(np.arange(412) / 3)})
    wave[:400][::-1].to_csv("s.csv", index=False)
    esn(f"fit s.csv --outputs x --time month {QUICK} --out m.esn")
    esn("predict m.esn s.csv --steps 12 --out p.csv")
    future = pd.read_csv("p.csv")[400:]
    assert (future.month.tolist(), set(future.phase)) == (list(dates[400:]), {"free"})
    np.testing.assert_allclose(future.x, wave.x[400:], atol=1e-3)
    wave[::2].to_csv("slow.csv", index=False)
    assert "sample time" in esn("predict m.esn slow.csv", 2).err


def test_check_searches_nothing(esn):
    esn("simulate penicillin --batches 2 --samples 60 --out log.csv")
    shown = esn("fit log.csv --inputs sugar_flow --outputs biomass --batch batch --check")
    assert "in 2 batches" in shown.out
    assert "Unused: paa_flow" in shown.out
    assert "Identical in every batch: 'sugar_flow'" in shown.err
    assert not Path("optuna.db").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --outputs level --out m.esn", "absent.csv"),
        ("fit log.csv --outputs levle --out m.esn", "level"),
        ("fit log.csv --inputs level --outputs level --out m.esn", "level"),
        ("fit text.csv --inputs u --outputs y --out m.esn", "oops"),
        ("fit short.csv --outputs y --out m.esn", "Too few rows"),
        (f"{FIT} --out log.csv", "overwrite the input"),
        (f"{FIT} --out optuna.db", "overwrite the studies"),
        (f"{FIT} --out nowhere/m.esn", "does not exist"),
        (f"{FIT} --set leak=1", "Unknown parameter 'leak'"),
        (f"{FIT} --set leak_rate=2", "from 0 to 1"),
        (f"{FIT} --range n_units=5:9", "both set and given a range"),
        (f"{FIT} --range ridge=0:1:log", "above 0"),
        (f"{FIT} --range ridge=1", "LOW:HIGH"),
        (f"{FIT} --horizon 0", "horizon"),
        ("run conic", "choose from"),
        ("predict m.esn log.csv --out p.csv", "damaged or is not a model file"),
    ],
)
def test_bad_input_exits_2_and_touches_nothing(esn, line, message):
    esn("simulate conic-tank --samples 200 --out log.csv")
    Path("text.csv").write_text("u,y\n" + "1,2\n2,3\n" * 50 + "3,oops\n")
    Path("short.csv").write_text("y\n1\n2\n3\n")
    Path("m.esn").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    printed = esn(line, 2)
    assert message in printed.err.splitlines()[-1]
    assert not printed.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_stored_command_leaves_out_the_storage(esn):
    result = json.loads(esn(f"run conic-tank {QUICK} --storage secret.db --json").out)
    assert result["command"] == f"esn run conic-tank {QUICK} --json"


@pytest.mark.parametrize(
    ("line", "heavy"),
    [("", "numpy optuna sklearn"), ("predict m.esn new.csv", "optuna sklearn plotly sqlalchemy")],
)
def test_quick_commands_import_nothing_heavy(tank, line, heavy):
    code = (
        f"import sys; from studies._cli import main; assert main({line.split()}) == 0;"
        f"assert not set({heavy.split()}) & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("file", "columns"),
    [
        ("cascaded_tanks/dataBenchmark.csv", "--inputs uEst --outputs yEst"),
        ("cstr/cstr.dat", "--inputs 2 --outputs 3,4 --time 1"),
        ("debutanizer/debutanizer_data.txt", "--inputs u1,u3,u4,u5 --outputs y"),
        ("santafe_laser/santafelaser.csv", "--outputs 1"),
        ("silverbox/SNLS80mV.csv", "--inputs V1 --outputs V2"),
        ("steam_generator/steamgen.dat", "--inputs 2,3,4,5 --outputs 6,7"),
        ("sunspots/SN_m_tot_V2.0.csv", "--outputs 4"),
    ],
)
def test_raw_public_files_fit_unedited(esn, real_data, file, columns):
    result = json.loads(esn(f"fit {real_data / file} {columns} {QUICK} --json").out)
    for output, error in result["unseen"]["rmse"].items():
        assert error < result["baselines"]["mean"]["rmse"][output]
