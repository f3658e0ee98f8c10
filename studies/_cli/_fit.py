"""Tune a model on your own table.

Reads the table, searches for the model with the least free-run error, scores it on rows that it
has not seen, and saves it. The same command again resumes the search, or prints its result.
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from . import _options
from ._printing import print_json, print_notes, print_reading
from ._run import run_and_print


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="CSV, text, xlsx, mat or Parquet")
    parser.add_argument("--out", metavar="MODEL", help="where to save the model")
    parser.add_argument("--check", action="store_true", help="show what was read, and stop")
    _options.add_table(parser)
    _options.add_search(parser)


def execute(options: Namespace) -> None:
    table = _options.table(options.files, options)
    _options.check_out(options, table.paths)
    print_reading(table.reading, sys.stdout if options.check and not options.json else sys.stderr)
    print_notes(table.reading.notes)
    print_notes(notes := table.notes)
    if not options.check:
        run_and_print(table.experiment(), "tuned", options, said=notes)
    elif options.json:
        columns = [asdict(column) for column in table.reading.columns]
        notes = [*table.reading.notes, *notes]
        print_json({"columns": columns, "unused": table.reading.unused, "notes": notes})
