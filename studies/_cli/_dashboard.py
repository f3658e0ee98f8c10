"""Open the studies in optuna-dashboard, on this machine only."""

from argparse import ArgumentParser, Namespace

import studies

from . import _options


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8080, metavar="P", help="default: 8080")
    _options.add_storage(parser)


def execute(options: Namespace) -> None:
    import optuna_dashboard

    with studies.Storage(options.storage) as storage:
        optuna_dashboard.run_server(storage.optuna_storage, host="127.0.0.1", port=options.port)
