import os
import signal
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_terminal_summary(terminalreporter):
    """List the skipped tests, for `.ci/run` to run once it has installed the extras."""
    if path := os.environ.get("ESN_LIST_SKIPPED"):
        skipped = sorted({report.nodeid for report in terminalreporter.stats.get("skipped", ())})
        Path(path).write_text("".join(f"{name}\n" for name in skipped), "utf-8")


@pytest.fixture
def real_data():
    """The folder of public data sets, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
