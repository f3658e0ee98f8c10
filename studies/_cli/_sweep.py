"""Show an experiment's error against each parameter.

Runs or resumes the study of `esn run`, then varies one parameter at a time about its best trial.
"""

from argparse import ArgumentParser, Namespace

import studies

from . import _options
from ._printing import number, print_json, print_notes, print_table


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="`esn list` shows them")
    parser.add_argument("--parameters", metavar="A,B", help="default: all that are searched")
    parser.add_argument(
        "--points", type=int, default=15, metavar="N", help="values of each (default: 15)"
    )
    _options.add_protocol(parser)
    _options.add_search(parser)


def execute(options: Namespace) -> None:
    choices = _options.choices(options)
    with _options.runner(options) as runner:
        found = studies.sweep(
            runner,
            options.experiment,
            protocol=options.protocol,
            parameters=options.parameters and options.parameters.split(","),
            points=options.points,
            choices=choices,
        )
    if not all(curve.complete for curve in found.curves.values()):
        print_notes(["The time ran out, so points are missing. The same command resumes."])
    curves = {
        name: {
            "study": curve.name,
            "values": [trial.params[name] for trial in curve.trials],
            "scores": [None if trial.diverged else trial.value for trial in curve.trials],
        }
        for name, curve in found.curves.items()
    }
    if options.json:
        print_json(vars(found) | {"curves": curves})
        return
    print(f"About the best of {found.study}:")
    print("  " + " ".join(f"{name}={number(value)}" for name, value in found.centre.items()))
    for name, curve in curves.items():
        scores = ["diverged" if score is None else score for score in curve["scores"]]
        print()
        print_table((name, found.metric), zip(curve["values"], scores, strict=True))
