"""Studies keep their names and results, and go for good when they are deleted."""

import io
import json
import shutil
import sqlite3
import sys
import threading
import zipfile
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import optuna
import optuna_dashboard
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution

import processes
import studies
from studies._cli import main
from studies._evaluation._task import Plan, Task
from studies._methods import _conclusion
from studies._methods._experiment import Experiment
from studies._methods._identity import splits
from studies._methods.baselines._simple import mean
from studies._reports._server import dashboard_server

QUICK = "--family reservoir --trials 4 --workers 1 --set n_units=8"
FIT = f"fit log.csv --inputs inflow --outputs level {QUICK}"
URL = "sqlite:///optuna.db"


@pytest.fixture
def esn(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


@pytest.fixture
def fitted(esn):
    esn("simulate conic-tank --samples 200 --seed 7 --out log.csv")
    return esn(f"{FIT} --out m.esn --json")


def by_hand(**plan):
    rows = np.arange(200)
    batch = processes.Batch("b", (rows % 2.0)[:, None], (rows % 2 / 4)[:, None], rows)
    return Task(processes.Dataset(("u",), ("y",), (batch,)), Plan(**plan))


@pytest.mark.parametrize("kind", [Task, type("Renamed", (Task,), {})])
def test_a_built_in_study_keeps_its_name_whatever_our_classes_are_called(kind):
    task = by_hand()
    experiment = Experiment("hand", "", lambda seed: kind(task.dataset, task.plan))
    search = replace(mean(experiment, "tuned", studies.Choices()).search, version=1)
    assert search.study_name == "hand-mean-points-seed0-358a21f04c"


@pytest.mark.parametrize("field", [field.name for field in fields(Plan)])
def test_each_part_of_the_plan_is_in_the_name(field):
    usual = getattr(Plan(), field)
    other = not usual if isinstance(usual, bool) else {"horizon": 7, "washout": 7}.get(field, 0.3)
    assert splits(by_hand(**{field: other})) != splits(by_hand())


def test_other_data_or_settings_start_another_study(esn, fitted):
    names = {fitted["study"], esn(f"{FIT} --set n_units=9 --json")["study"]}
    log = pd.read_csv("log.csv", converters={"level": float})
    log.loc[199, "level"] += 0.01  # an unseen row
    log.to_csv("log.csv", index=False)
    assert len(names | {esn(f"{FIT} --json")["study"]}) == 3


@pytest.mark.parametrize(
    ("sampler", "name"),
    [
        ("ga", "pinned-ga-seed0-5d73cdaffb"),
        (studies.CMAES(6, starts=[{"x": 0.5}]), "pinned-cmaes-seed0-06e5213904"),
        (studies.Points([{"x": 0.25}]), "pinned-points-seed0-6feaffe3c4"),
    ],
)
def test_a_users_study_has_the_name_that_the_first_release_gave_it(sampler, name):
    given = {"space": {"x": FloatDistribution(0, 1)}, "data": {"a": [1.5]}, "sampler": sampler}
    assert studies.Search("pinned", score=abs, version=1, trials=3, **given).study_name == name


def test_a_new_finishing_stage_reuses_the_trials_and_keeps_the_old_result(esn, fitted, monkeypatch):
    with studies.Storage() as storage:
        trials = storage.outcome(fitted["study"]).trials
        monkeypatch.setattr(_conclusion, "FINISH_VERSION", "99")
        monkeypatch.setattr(_conclusion, "verdict", lambda summary: ["Finished anew."])
        again = esn(f"{FIT} --json")
        assert (again["study"], again["verdict"]) == (fitted["study"], ["Finished anew."])
        assert storage.outcome(fitted["study"]).trials == trials
        assert studies.Result.find(storage, fitted["study"]).summary["finish"] == "99"
        assert studies.Result.find(storage, fitted["study"], 4).summary["finish"] == "99"
    esn("report m.esn")
    page = Path("report.html").read_text("utf-8")
    assert "<h2>Predictions" in page
    assert "Finished anew." not in page


def unseen_rows_are_in_the_database():
    """Whether the bytes of the last measurements are anywhere in its files."""
    last = pd.read_csv("log.csv", converters={"level": float}).level.to_numpy()[-20:]
    content = b"".join(path.read_bytes() for path in Path().glob("optuna.db*"))
    return any(value.tobytes() in content for value in last)


def test_delete_leaves_no_measurement_and_spares_the_rest(esn, fitted):
    other = esn("compare conic-tank --methods mean --seeds 1 --workers 1 --json")
    assert unseen_rows_are_in_the_database()
    assert "no study 'log'" in esn(f"delete {fitted['study']} log", status=2)
    assert len(esn("list --json")["studies"]) == 2
    assert esn(f"delete {fitted['study']} --json") == {"deleted": [fitted["study"]]}
    kept = other["methods"]["mean"][0]["study"]
    assert optuna.get_all_study_names(URL) == [kept]
    esn(f"report {other['name']}")
    esn(f"delete {other['name']}")
    assert esn("list --json")["comparisons"] == []
    esn(f"report {kept}")
    assert "<h2>Predictions" in Path("report.html").read_text("utf-8")
    assert not unseen_rows_are_in_the_database()


def test_a_companion_study_is_listed_reported_and_deleted_with_its_fits(esn):
    esn("simulate conic-tank --samples 200 --seed 7 --out log.csv")
    both = f"{FIT} --family reservoir,trained --set states=2 --json"
    first, companion = esn(both)["studies"].values()
    assert f"+ {companion}" in esn("list")
    for subject in (companion, "log-"):
        esn(f"report {subject}")
        assert "<h2>Predictions" in Path("report.html").read_text("utf-8")

    second, shared = esn(f"{both} --set n_units=9")["studies"].values()
    assert shared == companion
    listed = {study["name"]: study["part_of"] for study in esn("list --json")["studies"]}
    assert listed == {first: [], second: [], companion: [first, second]}
    assert f"give one of them:\n  {first}\n  {second}" in esn(f"report {companion}", status=2)
    assert esn(f"delete {first} --json") == {"deleted": [first]}
    assert esn(f"delete {second} --json") == {"deleted": [second, companion]}
    assert optuna.get_all_study_names(URL) == []


def test_delete_creates_no_database(esn):
    assert "There is no study" in esn("delete nothing", status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line", ["list", "compare conic-tank --methods mean --seeds 1 --workers 1"]
)
def test_the_next_command_clears_what_optuna_left(esn, fitted, line):
    optuna.delete_study(study_name=fitted["study"], storage=URL)
    assert unseen_rows_are_in_the_database()
    esn(line)
    assert not unseen_rows_are_in_the_database()


@contextmanager
def dashboard():
    with studies.Storage() as storage, dashboard_server(storage, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def call(method, path, **body):
            with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=60)) as client:
                headers = {"Content-Type": "application/json"}
                client.request(method, f"/api/studies/{path}", json.dumps(body), headers)
                assert client.getresponse().status < 300

        try:
            yield call
        finally:
            server.shutdown()


def test_a_renamed_study_keeps_its_result_until_the_dashboard_deletes_it(esn, fitted):
    note = optuna_dashboard.get_note(optuna.load_study(study_name=None, storage=URL))
    with dashboard() as call:
        call("POST", "1/rename", study_name="best")
        assert [study["name"] for study in esn("list --json")["studies"]] == ["best"]
        assert esn(f"{FIT} --json") == fitted
        assert optuna_dashboard.get_note(optuna.load_study(study_name="best", storage=URL)) == note
        for subject in ("best", fitted["study"], "m.esn"):
            esn(f"report {subject}")
            page = Path("report.html").read_text("utf-8")
            assert "<h2>Predictions" in page
            assert "<h2>Search" in page
        esn(f"{FIT} --trials 6")
        assert [(s["name"], s["trials"]) for s in esn("list --json")["studies"]] == [("best", 6)]
        call("DELETE", "2")
    assert not unseen_rows_are_in_the_database()


@pytest.mark.parametrize(
    "line",
    [
        "simulate lorenz --out s.db",
        "simulate lorenz --out s.db-wal",
        "simulate lorenz --out link.csv",
        "simulate lorenz --out optuna.db",
        "report log-cmaes --storage sqlite:///s.db?timeout=5 --out s.db",
        "run conic-tank --storage sqlite:///new.db?timeout=5 --out new.db",
        "run conic-tank --storage new.db --out new.db-wal",
    ],
)
def test_out_replaces_no_database(esn, line):
    shutil.copy(Path(__file__).parent / "v1" / "studies.db", "s.db")
    Path("link.csv").hardlink_to("s.db")
    before = Path("s.db").read_bytes()
    assert "would overwrite the studies" in esn(line, status=2)
    assert Path("s.db").read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"s.db", "link.csv"}


def test_a_report_from_python_replaces_no_database(fitted):
    with closing(sqlite3.connect("theirs.db")) as connection:
        connection.execute("CREATE TABLE plant (tag)")
    with studies.Storage() as storage, pytest.raises(ValueError, match="would overwrite"):
        studies.Result.find(storage, fitted["study"]).report("theirs.db")


def test_a_result_stored_under_an_old_numpy_is_read(esn, fitted):
    with studies.Storage() as storage:
        key = f"result/{storage.get(fitted['study'], 'result').decode()}"
        arrays = dict(np.load(io.BytesIO(storage.get(fitted["study"], key))))
        np.savez(buffer := io.BytesIO(), **arrays)
        with zipfile.ZipFile(buffer, "a") as archive, archive.open("allow_pickle.npy", "w") as file:
            np.save(file, False)
        storage.put(fitted["study"], key, buffer.getvalue())
    esn("report m.esn")


@pytest.mark.parametrize("more", ["", " --json", " --check"])
def test_a_console_that_lacks_a_letter_stops_nothing(monkeypatch, more):
    log = processes.to_frame(processes.simulate("conic-tank", samples=200))
    log.rename(columns={"level": "ΔP"}).to_csv("log.csv", index=False)
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert main((FIT.replace("level", "ΔP") + more).split()) == 0
    console.seek(0)
    assert "\\u0394P" in console.read()
