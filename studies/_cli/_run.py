"""Run one of the built-in experiments."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import studies

from . import _options
from ._printing import print_json, print_notes, print_result

if TYPE_CHECKING:
    from studies._methods._experiment import Experiment


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("experiment", metavar="EXPERIMENT", help="`esn list` shows them")
    _options.add_protocol(parser)
    parser.add_argument("--out", metavar="MODEL", help="where to save the model")
    _options.add_search(parser)


def execute(options: Namespace) -> None:
    with warm_runner(options) as runner:
        from studies._api._catalogue import experiment_named

        experiment = experiment_named(options.experiment)
        _options.check_out(options)
        run_and_print(runner, experiment, options.protocol, options)


@contextmanager
def warm_runner(options: Namespace) -> "Iterator[studies.Runner]":
    """A runner whose workers start at once, and so load their libraries while we load ours."""
    from studies._methods._workers import warm_workers

    with _options.runner(options) as runner:
        warm_workers(runner, options.trials)
        yield runner


def run_and_print(
    runner: "studies.Runner",
    experiment: "Experiment",
    protocol: str,
    options: Namespace,
    said: Sequence[str] = (),
) -> None:
    """Run it and print its result, but for the notes that were `said` already."""
    choices = _options.choices(options)
    result = studies.run(
        experiment, protocol=protocol, choices=choices, runner=runner, command=options.command
    )
    if options.out is not None:
        result.model.save(options.out)
    summary = result.stored.summary
    print_notes(note for note in summary.notes if note not in said)
    if not summary.complete:
        print_notes(["The time ran out, so this is the best so far. The same command resumes."])
    if options.json:
        print_json(result.summary)
        return
    print_result(summary)
    if options.out is not None:
        print(f"Saved {options.out}")
