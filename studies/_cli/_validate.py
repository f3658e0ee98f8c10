"""Say whether a model still holds on new data. Exits with 0 if it does, and 1 if not.

If it fails, this says since when, and whether the cause is new inputs or a changed plant.
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import esn_core

from . import _options
from ._printing import print_json, print_notes, print_table

if TYPE_CHECKING:
    from studies._results._validation import ValidationSummary


def add_options(parser: ArgumentParser) -> None:
    _options.add_later_data(parser)
    add = parser.add_argument
    add("--horizon", type=int, metavar="N", help="list the error up to this many steps ahead")
    add("--out", metavar="HTML", help="where to write a report")


def execute(options: Namespace) -> int:
    from studies._api._reading import read_for
    from studies._api._validate import validate_reading

    _options.check_out(options, [options.model, *options.files])
    model = esn_core.load(options.model)
    reading = read_for(model, options.files, **_options.reading(options))
    found = validate_reading(model, reading, options.horizon)
    if options.out is not None:
        found.report(options.out)
    print_notes(reading.notes)
    if options.json:
        print_json(found.summary)
    else:
        _print(found.findings)
        if options.out is not None:
            print(f"Wrote {options.out}")
    return 0 if found.holds else 1


def _print(found: "ValidationSummary") -> None:
    print(*found.verdict, "", found.extent, sep="\n")
    print_table(*found.error_table)
    print("RMSE by steps after the last measurement:")
    print_table(*found.step_table)
