"""Show the experiments, the processes and the stored studies."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict

import processes
import studies

from . import _options
from ._printing import print_json, print_table


def add_options(parser: ArgumentParser) -> None:
    _options.add_storage(parser)
    _options.add_json(parser)


def execute(options: Namespace) -> None:
    from studies._api._catalogue import experiments

    with studies.Storage(options.storage) as storage:
        with suppress(OSError):  # a read-only database can still be listed
            storage.clear_leftovers()
        stored, comparisons = storage.studies(), studies.Comparison.names(storage)
        sources, owners = storage.sources(), storage.owners()
    built_in = {
        "experiments": {name: one.description for name, one in experiments().items()},
        "processes": {name: one.description for name, one in processes.PROCESSES.items()},
    }
    if options.json:
        listed = {
            "studies": [
                asdict(one) | {"data": sources.get(one.name), "part_of": owners.get(one.name, [])}
                for one in stored
            ],
            "comparisons": comparisons,
        }
        print_json(built_in | listed)
        return
    print("For `esn run`:")
    print_table(("experiment", "description"), built_in["experiments"].items())
    print("\nFor `esn simulate`:")
    print_table(("process", "description"), built_in["processes"].items())
    print(f"\nStudies in {storage.label}:" + " none yet" * (not stored))
    if stored:
        lines = []
        for study in stored:
            if study.name not in owners:
                lines.append((study.name, study))
                companions = (s for s in stored if study.name in owners.get(s.name, ()))
                lines += [(f"+ {s.name}", s) for s in companions]
        rows = [
            (
                label,
                f"{s.trials}/{s.budget}",
                "done" if s.complete else "unfinished",
                s.best,
                s.metric,
                sources.get(s.name),
            )
            for label, s in lines
        ]
        print_table(("study", "trials", "state", "best", "score", "data"), rows)
    if owners:
        print("A study marked + is part of the fit above it, which holds the result.")
    if comparisons:
        print("\nComparisons:", *comparisons, sep="\n  ")
