"""Ctrl-C and SIGTERM that are never lost, and never strike inside an SQLite transaction.

Python drops a KeyboardInterrupt that is raised inside a finaliser, so a signal is also noted,
for `check` to raise again.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _State(threading.local):  # handlers run in the main thread, so no other is affected
    pending = False
    deferring = False


_state = _State()


def _handle(*_: object) -> None:
    _state.pending = True
    if not _state.deferring:
        raise KeyboardInterrupt


@contextmanager
def handled() -> Iterator[None]:
    """Take over both signals, unless the program has handlers of its own."""
    defaults = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    in_main = threading.current_thread() is threading.main_thread()
    taken = {n: h for n, h in defaults.items() if in_main and signal.getsignal(n) == h}
    for number in taken:
        signal.signal(number, _handle)
    try:
        yield
    finally:
        for number, handler in taken.items():
            signal.signal(number, handler)
        acknowledge()


@contextmanager
def deferred() -> Iterator[None]:
    """Only note signals; the next `check` raises them."""
    try:
        _state.deferring = True
        yield
    finally:
        _state.deferring = False


def check() -> None:
    """Raise KeyboardInterrupt if a signal came and has not been acknowledged."""
    if _state.pending:
        raise KeyboardInterrupt


def acknowledge() -> None:
    """Note that the signal is being acted on."""
    _state.pending = False
