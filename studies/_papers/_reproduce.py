"""Running the steps of both papers, and writing their page and tables."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import processes
from studies._methods._conclusion import LIBRARIES
from studies._reports._page import flattened, write_page
from studies._reports._section import Section
from studies._reports._study import origin_section
from studies._search._runner import Runner

from ._step import Step

_TITLE = "Two papers on tuning echo state networks, rerun"
_ABOUT = (
    "Published figures stand beside ours. “paper” is each paper's method as published, and "
    "“tuned” is our own search for echo state networks, without the trained networks that "
    "esn fit adds. “fitness=…” is another reading of what a paper minimises. "
    "Every table is also a CSV file in this page's folder."
)
_REDUCED = (
    "This is a quick run: its budgets are reduced, so it shows that everything works, and its "
    "errors are no test of the papers. Run it without --quick for the full budgets."
)
_RESUMED = 0.1  # a step that takes less than this share of its cost was already in the database


def all_steps(*, quick: bool) -> list[Step]:
    from .cmaes_esn import _page as cmaes_esn
    from .evoesn import _page as evoesn

    return [*cmaes_esn.steps(quick=quick), *evoesn.steps(quick=quick)]


def seconds_left(done: Sequence[tuple[float, float]], costs: Sequence[float]) -> float:
    """Scale the remaining `costs` by the pace of the (cost, seconds) that are done.

    >>> seconds_left([(100, 1), (10, 20)], [30, 20])
    100.0
    """
    worked = [(cost, seconds) for cost, seconds in done if seconds > _RESUMED * cost > 0]
    pace = sum(seconds for _, seconds in worked) / sum(c for c, _ in worked) if worked else 1.0
    return pace * sum(costs)


def reproduce(
    steps: Sequence[Step],
    folder: Path,
    runner: Runner,
    *,
    quick: bool,
    command: str,
    say: Callable[[str], None],
) -> Path:
    """Run or resume each step, and return the page, which is rewritten after every one."""
    page, names = folder / "index.html", set[str]()
    sections: list[Section] = []
    done: list[tuple[float, float]] = []
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    origin = origin_section({"command": command, "versions": versions})
    for number, step in enumerate(steps, 1):
        left = timedelta(seconds=round(seconds_left(done, [s.cost for s in steps[number - 1 :]])))
        say(f"[{number}/{len(steps)}] {step.title} (about {left} left)")
        began = time.monotonic()
        sections.append(step.make(runner))
        done.append((step.cost, time.monotonic() - began))
        for caption, table in sections[-1].tables.items():
            processes.write_table(flattened(table), folder / _file_name(caption, names))
        text = [_REDUCED, _ABOUT] if quick else [_ABOUT]
        if missing := [later.title for later in steps[number:]]:
            text.append(f"Unfinished; the same command carries on with: {'; '.join(missing)}.")
        title = f"{_TITLE} with reduced budgets" if quick else _TITLE
        write_page(page, title, [Section("About", text), *sections, origin])
    return page


def _file_name(caption: str, taken: set[str]) -> str:
    """A name that no other table has, from the caption's first words."""
    stem = name = "-".join(re.findall(r"[a-z0-9]+", caption.lower())[:12]) or "table"
    copies = 1
    while name in taken:
        copies += 1
        name = f"{stem}-{copies}"
    taken.add(name)
    return f"{name}.csv"
