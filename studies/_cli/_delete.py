"""Delete studies or comparisons for good.

A study goes with its trials, its results and its models, and so with the unseen rows' measurements.
A fit's other study goes too, unless another fit shares it. Model files are left alone, and so are
the studies of a comparison.
"""

from argparse import ArgumentParser, Namespace

import studies

from . import _options
from ._printing import print_json


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="STUDY", help="a whole name from `esn list`")
    _options.add_storage(parser)
    _options.add_json(parser)


def execute(options: Namespace) -> None:
    with studies.Storage(options.storage) as storage:
        deleted = storage.delete(*options.names)
    if options.json:
        print_json({"deleted": deleted})
    else:
        print(*(f"Deleted {name}" for name in deleted), sep="\n")
