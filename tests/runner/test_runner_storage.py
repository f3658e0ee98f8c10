"""What is stored, and what faults of the database look like."""

import os
import sqlite3
import subprocess
import traceback
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import optuna
import pytest
from runner import problems
from runner.problems import essence, make_search, run, stored_trials

from studies import Storage
from studies._search.storage import _tables
from studies._search.storage._trial_rows import BulkTrialRows


def test_bulk_rows_equal_those_of_add_trial(any_storage):
    search = make_search("random", 60, genes=5)
    outcome = run(search, any_storage)
    assert any(trial.diverged for trial in outcome.trials)
    with Storage(any_storage) as storage:
        assert isinstance(storage.trial_rows(storage.find(outcome.name)), BulkTrialRows)
        copy = optuna.create_study(storage=storage.optuna_storage, study_name="copy")
        copy.add_trials(outcome.study.trials)
        tables = ["trials", "trial_values", "trial_params", "trial_user_attributes"]
        with storage.database.read() as connection:
            for table in tables:
                result = connection.exec_driver_sql(f"SELECT * FROM {table} ORDER BY 1").mappings()
                rows = [{k: v for k, v in row.items() if not k.endswith("_id")} for row in result]
                ours, theirs = rows[: len(rows) // 2], rows[len(rows) // 2 :]
                assert sorted(map(repr, ours)) == sorted(map(repr, theirs)) != []
    for frozen in outcome.study.trials:
        trial = outcome.trials[frozen.user_attrs["slot"]]
        assert frozen.value == trial.value
        assert all(frozen.params[name] == trial.params[name] for name in search.space)
        assert frozen.datetime_complete.astimezone() == trial.finished


def test_an_unknown_schema_is_used_through_optuna(any_storage, monkeypatch):
    search = make_search("ga", 30, genes=5)
    run(replace(search, trials=10), any_storage)
    with monkeypatch.context() as patch:
        patch.setattr(_tables, "TESTED_SCHEMA", "another")
        patch.setattr(BulkTrialRows, "write", None)
        outcome = run(search, any_storage)
    with Storage(any_storage) as storage:
        stored = storage.outcome(search.study_name)
    assert essence(stored) == essence(outcome) == essence(run(search, "bulk.db"))
    assert [t.finished for t in stored.trials] == [t.finished for t in outcome.trials]


def test_summaries_blobs_and_other_peoples_studies(any_storage):
    with Storage(any_storage) as storage:
        assert (storage.studies(), storage.get("a", "b"), storage.names("b")) == ([], None, [])
        assert os.listdir() == []
        theirs = optuna.create_study(storage=storage.optuna_storage, study_name="theirs")
        theirs.ask()
        before = theirs.trials
        search = make_search(trials=25, metric="error", definition={"horizon": 84})
        outcome = run(search, any_storage)
        (summary,) = storage.studies()
        assert (summary.name, summary.trials, summary.budget) == (outcome.name, 25, 25)
        assert (summary.best, summary.complete) == (outcome.study.best_value, True)
        assert outcome.study.metric_names == ["error"]
        assert storage.outcome(outcome.name).record["definition"] == {"horizon": 84}
        assert theirs.trials == before
        with pytest.raises(ValueError, match="no study 'theirs'"):
            storage.outcome("theirs")
        for value in (b"old", bytes(range(256)) * 10_000):
            storage.put("x'; --", "model", value)
        storage.put("other", "result", b"")
        assert (storage.get("x'; --", "model"), storage.get("other", "result")) == (value, b"")
        assert storage.names("model") == ["x'; --"]


def test_deleting_takes_a_study_with_its_blobs_and_nothing_else(any_storage):
    gone, left, kept = (run(make_search(trials=3, seed=s), any_storage).name for s in range(3))
    with Storage(any_storage) as storage:
        for name in (gone, left, kept):
            storage.put(name, "result", b"1")
        optuna.delete_study(study_name=left, storage=storage.optuna_storage)
        assert storage.delete(gone) == [gone]
        assert [study.name for study in storage.studies()] == storage.names("result") == [kept]
        assert len(storage.outcome(kept).trials) == 3


def test_trials_that_others_add_to_our_study_are_ignored():
    run(make_search(trials=10)).study.optimize(lambda trial: -1.0, n_trials=2)
    outcome = run(make_search(trials=20))
    assert essence(outcome) == essence(run(make_search(trials=20), "alone.db"))
    assert [trial.number for trial in outcome.study.trials] == list(range(22))


def test_a_study_deleted_in_mid_run_is_reported_and_starts_afresh():
    def delete(data, params):
        if optuna.get_all_study_names("sqlite:///optuna.db"):
            optuna.delete_study(study_name=search.study_name, storage="sqlite:///optuna.db")
        return 0.0

    search = make_search(trials=1, score=delete)
    with pytest.raises(ValueError, match="was deleted or renamed"):
        run(search)
    assert run(make_search(trials=3)).complete


@pytest.mark.parametrize("name", ["a b#%41{x}é.db", "sqlite:///by-url.db"])
def test_optuna_opens_the_same_file(name):
    assert len(run(make_search(trials=3), name).study.trials) == 3
    assert sorted(os.listdir()) == sorted([name.removeprefix("sqlite:///"), "calls"])


def _overwrite(offset, content):
    with open("optuna.db", "r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.mark.parametrize(
    ("offset", "content", "message"),
    [
        (0, b"time,level\n0,1.5\n", "is not a database"),
        (100, b"\xff" * 8000, "is damaged"),
        (18, b"\x03", "is read-only"),  # the header's write version, which binds root too
    ],
    ids=["text", "damaged", "read-only"],
)
def test_a_bad_file_is_explained_and_left_alone(offset, content, message):
    run(make_search(trials=5))
    _overwrite(offset, content)
    before = Path("optuna.db").read_bytes()
    with pytest.raises(OSError, match=rf"optuna\.db {message}"):
        run(make_search(trials=10))
    assert Path("optuna.db").read_bytes() == before


def test_a_complete_study_is_read_from_a_read_only_file():
    first = run(make_search(trials=5))
    _overwrite(18, b"\x03")
    again = run(make_search(trials=5))
    assert (again.trials, len(again.study.trials)) == (first.trials, 5)


def test_a_missing_folder_is_explained():
    with pytest.raises(OSError, match="check that its folder exists"):
        run(make_search(), "nowhere/optuna.db")


def test_a_writer_that_never_lets_go_is_explained():
    run(make_search(trials=5))
    with closing(sqlite3.connect("optuna.db")) as other, Storage() as storage:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OSError, match="locked by another"), storage.database.write(0.1):
            pass


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_full_disk_is_explained_and_loses_no_stored_trial(spawn):
    run(make_search("random", 50))
    script = (
        "import resource, problems; resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19));"
        "problems.run(problems.make_search('random', 10**6, 0.001))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(problems.__file__).parent)}
    process = spawn("-c", script, env=environment, stderr=subprocess.PIPE, text=True)
    message = process.communicate(timeout=90)[1].splitlines()[-1]
    assert message.startswith("OSError: The storage")
    assert "space" in message
    search = make_search("random", stored_trials() + 200)
    assert search.trials > 250
    assert essence(run(search)) == essence(run(search, "roomy.db"))


def test_no_password_reaches_a_message(postgres, closed_port):
    here = f"127.0.0.1:{closed_port}"
    urls = {
        postgres.replace("word@", "wrong@"): "password authentication failed",
        f"postgresql://esn:s3cret@{here}/db": "check the server",
        f"postgresql://esn@{here}/db?password=s3cret": "check the server",
        f"postgresql://esn:a@s3cret@{here}/db": "%40",
        "postgresql://esn:s3cret": "Storage must be",
        f"mysql://esn:s3cret@{here}/db": "Storage must be",
    }
    for url, message in urls.items():
        with pytest.raises((OSError, ValueError), match=message) as caught:
            run(make_search(), url)
        assert "s3cret" not in "".join(traceback.format_exception(caught.value))
    outcome = run(make_search(trials=2), postgres)
    assert "s3cret" not in repr([outcome, Storage(postgres), outcome.study.user_attrs])
