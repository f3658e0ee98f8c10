"""Write a model as C, as an FMU or as an ONNX graph, to run it without Python.

Each computes what `esn predict` does, without the intervals.
"""

from argparse import ArgumentParser, Namespace

import esn_core

from . import _options


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("--to", required=True, choices=("c", "fmu", "onnx"), help="what to write")
    add("--out", required=True, metavar="PATH", help="a folder for C, and otherwise a file")
    add(
        "--precision",
        choices=("double", "float"),
        default="double",
        help="the type that the C computes in (default: double)",
    )


def execute(options: Namespace) -> None:
    if options.to != "c":
        _options.check_out(options, [options.model])
    model = esn_core.load(options.model)
    done = esn_core.export(model, options.out, to=options.to, precision=options.precision)
    print(f"Wrote {', '.join(map(str, done.files))}", *done.notes, sep="\n")
