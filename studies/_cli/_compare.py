"""Compare methods over several seeds, on an experiment or on your own table.

Each method and seed is a study, so the same command resumes. For a table, give its files with the
options of `esn fit`.
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import studies

from . import _options
from ._printing import number, print_json, print_notes, print_reading, print_table

if TYPE_CHECKING:
    from studies._methods._experiment import Experiment


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="EXPERIMENT_OR_FILE")
    parser.add_argument(
        "--methods",
        action="append",
        metavar="A,B",
        help="from cmaes, ga, random, tpe, fixed, linear, mean, polynomial, fnn, lstm "
        "(default: all but tpe)",
    )
    parser.add_argument(
        "--seeds", type=int, default=5, metavar="N", help="how many, from --seed on (default: 5)"
    )
    _options.add_protocol(parser)
    _options.add_table(parser, required=False)
    _options.add_search(parser)


def execute(options: Namespace) -> None:
    from studies._reports._dashboard import compare_link

    experiment, choices = _experiment(options), _options.choices(options)
    methods = options.methods and [name.strip() for name in ",".join(options.methods).split(",")]
    with _options.runner(options) as runner:
        comparison = studies.compare(
            runner,
            experiment,
            methods=methods,
            seeds=options.seeds,
            protocol=options.protocol,
            choices=choices,
            command=options.command,
        )
        names = [name for names in comparison.studies.values() for name in names]
        link = compare_link(runner.storage, names)
    print_notes(comparison.notes)
    if options.json:
        print_json(asdict(comparison) | {"verdict": comparison.verdict, "dashboard": link})
        return
    _print(comparison)
    print(f"\nWith `esn dashboard` running, these studies are overlaid at\n{link}")


def _experiment(options: Namespace) -> "Experiment":
    from studies._api._catalogue import experiment_named

    if options.outputs:
        table = _options.table(options.sources, options)
        print_reading(table.reading, sys.stderr)
        print_notes([*table.reading.notes, *table.notes])
        return table.experiment()
    reader = ArgumentParser()
    _options.add_table(reader, required=False)
    unset = vars(reader.parse_args([]))
    given = any(getattr(options, name) != value for name, value in unset.items())
    if given or len(options.sources) > 1 or Path(options.sources[0]).suffix:
        raise ValueError(
            "To compare on a table, name its --outputs. A built-in experiment is given alone, "
            "with no options for reading a table."
        )
    return experiment_named(options.sources[0])


def _print(comparison: "studies.Comparison") -> None:
    first, count = next(iter(comparison.summaries.values()))[0], len(comparison.seeds)
    print(f"Comparison {comparison.name}")
    print(
        f"Unseen {comparison.metric} over {count} seed{'s' * (count > 1)}, "
        f"in free runs with a horizon of {first.horizon} rows."
    )
    head = ["method", "median", "range", "evaluations", "seconds"]
    head += ["published", "published seconds"] * bool(comparison.published)
    for output in comparison.outputs:
        rows = [
            (
                one.method,
                _error(one.median),
                f"{_error(one.low)} to {_error(one.high)}",
                round(one.evaluations),
                f"{one.seconds:.1f}",
                one.published,
                one.published_seconds,
            )[: len(head)]
            for one in comparison.standings(output)
        ]
        print(f"\n{output}:")
        print_table(head, rows)
    print("\nSeconds are summed over workers.", *comparison.verdict, sep="\n")


def _error(value: float) -> str:
    return number(value) if value < float("inf") else "diverged"
