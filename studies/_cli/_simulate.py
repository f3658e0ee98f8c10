"""Write data from a simulated process."""

from argparse import ArgumentParser, Namespace

import processes

from . import _options
from ._printing import print_json


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("process", metavar="PROCESS", help="`esn list` shows them")
    add("--out", metavar="CSV", required=True, help="where to write the table")
    add("--seed", type=int, default=0, metavar="S", help="fixes everything random (default: 0)")
    add("--samples", type=int, metavar="N", help="rows in each batch")
    add("--batches", type=int, metavar="N", help="independent runs")
    _options.add_json(parser)


def execute(options: Namespace) -> None:
    _options.check_out(options)
    dataset = processes.simulate(
        options.process, seed=options.seed, samples=options.samples, batches=options.batches
    )
    frame = processes.to_frame(dataset)
    processes.write_table(frame, options.out)
    if options.json:
        print_json({"rows": len(frame), "columns": list(frame.columns)})
    else:
        print(f"Wrote {len(frame)} rows of {', '.join(frame.columns)} to {options.out}")
