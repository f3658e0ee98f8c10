"""Serving optuna-dashboard to this machine alone."""

import errno
import os
from collections.abc import Iterable
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from studies._search.storage._storage import Storage

from ._dashboard import HOST


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows, that would share a busy port


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """An open tab polls every few seconds, which is no news."""


def dashboard_server(storage: Storage, port: int) -> WSGIServer:
    """Return a server that is listening on the loopback address. Port 0 takes any free one."""
    if not 0 <= port < 2**16:
        raise ValueError(f"There is no port {port}; give --port a number up to 65535.")
    if not storage.studies():
        raise ValueError(
            f"There are no studies in {storage.label}. Make one with `esn fit` or `esn run`, or "
            "give --storage the database that holds them."
        )
    database = storage.optuna_storage
    try:
        server = _Server((HOST, port), _QuietHandler)
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        reason = (
            "is in use, perhaps by another dashboard" if busy else f"is refused ({error.strerror})"
        )
        raise OSError(f"Port {port} {reason}; choose another with --port.") from None

    import optuna_dashboard

    server.set_app(_local_only(_tidy(optuna_dashboard.wsgi(database), storage)))
    return server


def _tidy(app: WSGIApplication, storage: Storage) -> WSGIApplication:
    """The dashboard deletes a study's trials, and knows nothing of its model and its result."""

    def tidying(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        response = app(environ, respond)
        if environ["REQUEST_METHOD"] == "DELETE":
            storage.clear_leftovers()
        return response

    return tidying


def _local_only(app: WSGIApplication) -> WSGIApplication:
    """The dashboard has no login, so refuse a web site whose name has been pointed at us."""

    def guarded(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if environ.get("HTTP_HOST", "").partition(":")[0] in (HOST, "localhost"):
            return app(environ, respond)
        respond("403 Forbidden", [("Content-Type", "text/plain")])
        return [f"Open the dashboard as {HOST} or localhost.".encode()]

    return guarded
