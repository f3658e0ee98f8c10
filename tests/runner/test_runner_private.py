"""Other libraries' private names still are what `_private.py` takes them for."""

import inspect
import os
import subprocess
import sys

import optuna
import optuna_dashboard
import pytest
import sqlalchemy as sa
from optuna_dashboard import _custom_plot_data, _note
from runner.problems import make_search, run

from studies._search import _private
from studies._search.storage import _tables


def test_optunas_tables_have_the_revision_and_the_columns_that_we_write():
    storage = optuna.storages.RDBStorage("sqlite:///optuna.db")
    assert storage.get_head_version() == _tables.TESTED_SCHEMA
    assert isinstance(_private.sessions_of(storage), sa.orm.scoped_session)
    theirs = _private.optuna_tables().tables
    for ours in (_tables.studies, _tables.trials, _tables.trial_params, _tables.trial_values):
        assert set(ours.c.keys()) <= set(theirs[ours.name].c.keys())


def test_keeping_the_optimiser_saves_unpacking_it_and_changes_no_trial(monkeypatch):
    theirs, calls = optuna.samplers.CmaEsSampler._restore_optimizer, []
    assert list(inspect.signature(theirs).parameters) == ["self", "completed_trials"]

    def counted(self, trials):
        calls.append(1)
        return theirs(self, trials)

    monkeypatch.setattr(optuna.samplers.CmaEsSampler, "_restore_optimizer", counted)
    ours = run(make_search(trials=120), "ours.db")
    few = len(calls)
    monkeypatch.delattr(_private.KeepsOptimiser, "_restore_optimizer")  # so every trial is asked
    stock = run(make_search(trials=120), "theirs.db")
    assert [t.value for t in stock.trials] == pytest.approx([t.value for t in ours.trials])
    assert 2 * few < len(calls) - few


def test_the_dashboard_keeps_notes_and_figures_where_we_write_them():
    study = optuna.create_study()
    optuna_dashboard.save_note(study, "a" * (_private.DASHBOARD_PIECE + 1))
    attrs = study._storage.get_study_system_attrs(study._study_id)
    assert attrs[f"{_private.DASHBOARD_NOTE}1"] == "a"
    assert _note.note_ver_key(None) == _private.DASHBOARD_NOTE_VERSION
    assert _custom_plot_data.SYSTEM_ATTR_PLOT_DATA == _private.DASHBOARD_FIGURE


def test_loky_reads_its_limit_on_leaks_from_the_environment():
    code = "from loky import process_executor as p; assert p._MAX_MEMORY_LEAK_SIZE > 1e14"
    environment = os.environ | _private.LOKY_KEEPS_WORKERS
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
