"""Tune a model on your own table.

Reads the table, searches for the model with the least free-run error, scores it on rows that it
has not seen, and saves it. The same command again resumes the search, or prints its result.
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, TextIO

from . import _options
from ._printing import print_json, print_notes, print_reading
from ._run import run_and_print, warm_runner

if TYPE_CHECKING:
    from studies._api._table import TableSource


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="CSV, text, xlsx, mat or Parquet")
    parser.add_argument("--out", metavar="MODEL", help="where to save the model")
    parser.add_argument("--check", action="store_true", help="show what was read, and stop")
    _options.add_table(parser)
    _options.add_search(parser)


def execute(options: Namespace) -> None:
    if options.check:
        _check(options)
        return
    with warm_runner(options) as runner:
        table = _read(options, sys.stderr)
        run_and_print(runner, table.experiment(), "tuned", options, said=table.notes)


def _check(options: Namespace) -> None:
    table = _read(options, sys.stderr if options.json else sys.stdout)
    if options.json:
        columns = [asdict(column) for column in table.reading.columns]
        notes = [*table.reading.notes, *table.notes]
        print_json({"columns": columns, "unused": table.reading.unused, "notes": notes})


def _read(options: Namespace, file: TextIO) -> "TableSource":
    """Show what was read, with the notes on it."""
    table = _options.table(options.files, options)
    _options.check_out(options, table.paths)
    print_reading(table.reading, file)
    print_notes(table.reading.notes)
    print_notes(table.notes)
    return table
