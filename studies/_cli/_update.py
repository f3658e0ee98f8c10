"""Adapt a model to new data in seconds, without its old log or a search.

The old and the new model are compared on the data's last rows. The better one is written, with
renewed intervals and a record of where it came from.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import esn_core

from . import _options
from ._printing import print_json, print_notes, print_table


def add_options(parser: ArgumentParser) -> None:
    _options.add_later_data(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="MODEL", help="where to write the new model")
    add("--overwrite", action="store_true", help="let --out be the old model's own file")


def execute(options: Namespace) -> None:
    from studies._api._reading import read_for
    from studies._api._update import update_reading

    _options.check_out(options, options.files)
    model, out = esn_core.load(options.model), Path(options.out)
    if out.exists() and out.samefile(options.model) and not options.overwrite:
        raise ValueError(f"{out} is the old model; change --out, or give --overwrite.")
    done = update_reading(model, read_for(model, options.files, **_options.reading(options)))
    done.model.save(options.out)
    print_notes(done.notes)
    if options.json:
        print_json(done.summary)
        return
    found, units = done.findings, model.info.get("units", {})
    print(f"RMSE on the last {found.last_rows} of {found.rows} rows, which neither had seen:")
    rows = (
        (name, units.get(name), old, found.new.rmse[name]) for name, old in found.old.rmse.items()
    )
    print_table(("output", "unit", "old", "new"), rows)
    print(done, f"Wrote {options.out}", sep="\n")
