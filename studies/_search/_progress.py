"""Progress on stderr: bars on a terminal, and a line now and then elsewhere."""

import sys
import time
from collections.abc import Sequence
from typing import Any, Protocol

_FIRST_LINE_SECONDS = 5.0
_LONGEST_SILENCE = 60.0


class Watched(Protocol):
    """A study whose progress can be shown."""

    name: str

    @property
    def counts(self) -> tuple[int, int]:
        """Trials done, and trials to do."""

    @property
    def standing(self) -> str:
        """The best score so far, in words."""


def summary(study: Watched) -> str:
    """Return one line on how far a study has come."""
    done, total = study.counts
    return f"{study.name}: {done}/{total} trials, {study.standing}"


class Progress:
    """Shows nothing."""

    def show(self, studies: Sequence[Watched]) -> None:
        """Update the display with the studies now being worked on."""

    def close(self) -> None:
        """Take the display down."""


class _Lines(Progress):
    def __init__(self) -> None:
        self._pause = _FIRST_LINE_SECONDS
        self._due = time.monotonic() + self._pause

    def show(self, studies: Sequence[Watched]) -> None:
        if studies and time.monotonic() >= self._due:
            print("\n".join(map(summary, studies)), file=sys.stderr, flush=True)
            self._pause = min(2 * self._pause, _LONGEST_SILENCE)
            self._due = time.monotonic() + self._pause


class _Bars(Progress):
    def __init__(self) -> None:
        from rich import console, progress

        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=None),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("{task.fields[standing]}", markup=False),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._tasks: dict[str, Any] = {}
        self._due = 0.0

    def show(self, studies: Sequence[Watched]) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.25
        for name in self._tasks.keys() - {study.name for study in studies}:
            self._bars.remove_task(self._tasks.pop(name))
        for study in studies:
            done, total = study.counts
            if study.name not in self._tasks:
                label = study.name.rpartition("-")[0]
                self._tasks[study.name] = self._bars.add_task(label, completed=done, standing="")
            task = self._tasks[study.name]
            self._bars.update(task, completed=done, total=total, standing=study.standing)
        self._bars.start()
        self._bars.refresh()

    def close(self) -> None:
        self._bars.stop()


def make_progress(wanted: bool) -> Progress:
    """Return the display that suits stderr."""
    if not wanted:
        return Progress()
    return _Bars() if sys.stderr.isatty() else _Lines()
