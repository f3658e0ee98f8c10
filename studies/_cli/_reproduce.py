"""Rerun both papers, and write their tables and figures beside the published ones.

The same command resumes an interrupted run.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import studies

from . import _options


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="FOLDER", help="for index.html and the CSV tables")
    add("--quick", action="store_true", help="reduce the budgets, to take a few minutes")
    add("--workers", type=int, metavar="W", help="how many cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="evaluate on this Dask cluster")
    _options.add_storage(parser)


def execute(options: Namespace) -> None:
    from studies._api._destination import check_destination
    from studies._papers import _reproduce

    folder = Path(options.out)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; give --out the name of a folder.")
    with studies.Runner(options.storage, options.workers, options.scheduler) as runner:
        folder.mkdir(parents=True, exist_ok=True)
        check_destination(folder / "index.html", database=runner.storage.database.path)
        page = _reproduce.reproduce(
            _reproduce.all_steps(quick=options.quick),
            folder,
            runner,
            quick=options.quick,
            command=options.command,
            say=lambda line: print(line, file=sys.stderr, flush=True),
        )
    print(f"Wrote {page} and its tables" + ", with reduced budgets" * options.quick)
