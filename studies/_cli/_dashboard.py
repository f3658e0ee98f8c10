"""Open the studies in optuna-dashboard, on this machine only."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

import studies

from . import _options


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="P", help="default: 8080; 0 takes a free one")
    _options.add_storage(parser)


def execute(options: Namespace) -> None:
    from studies._reports._dashboard import HOST, PORT
    from studies._reports._server import dashboard_server

    port = PORT if options.port is None else options.port
    with studies.Storage(options.storage) as storage, dashboard_server(storage, port) as server:
        address = f"http://{HOST}:{server.server_port}/dashboard"
        with suppress(KeyboardInterrupt):
            print(f"The studies in {storage.label} are at {address} (Ctrl-C stops)", flush=True)
            server.serve_forever()
