"""Show a model's gains, time constants and dead times.

They are those of a small step from rest at an operating point, in the data's units. Only the model
file is needed.
"""

import sys
from argparse import ArgumentParser, Namespace

import esn_core

from . import _options
from ._printing import print_json


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add(
        "--at",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an input's value (default: its median in the log)",
    )
    add("--out", metavar="FILE", help="save the linear model, as .mat or .json")
    _options.add_json(parser)


def execute(options: Namespace) -> None:
    _options.check_out(options, [options.model])
    model, at = esn_core.load(options.model), _options.pairs_of("--at", options.at, "NAME=VALUE")
    linear = None if options.out is None else esn_core.save_linear(model, options.out, at)
    description = model.describe(at or None)
    if options.json:
        print_json(description.to_dict())
    else:
        print(description)
    if linear is not None:
        where = sys.stderr if options.json else sys.stdout
        print(f"Wrote a linear model of order {len(linear.A)} to {options.out}", file=where)
