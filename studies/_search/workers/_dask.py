"""Evaluation on a Dask cluster, whose workers need no access to the database."""

import sys
import time
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError
from importlib.util import find_spec
from typing import Any

from ._pools import WORKER_DIED, Chunk, Job, Pool
from ._worker import Timed, run_chunk

CONNECT_SECONDS = 10.0
_RECOUNT_SECONDS = 2.0


def _run_on_cluster(
    key: str, payload: bytes | None, live: Collection[str], items: Sequence[Any]
) -> list[Timed] | str:
    """Return the chunk's results, or this worker's address if it lacks the payload."""
    import distributed

    return run_chunk(key, payload, live, items) or distributed.get_worker().address


class DaskPool(Pool):
    """Sends each job to the scheduler once, from where workers fetch it when they lack it.

    The job is a task's result and not scattered data, so it outlives the loss of every worker.
    """

    def __init__(self, address: str) -> None:
        if find_spec("distributed") is None:
            raise ValueError("A scheduler needs Dask: pip install 'esn-studies[cluster]'.")
        super().__init__(1)
        self._address = address
        self._client: Any = None
        self._payloads: dict[str, Any] = {}
        self._futures: dict[Chunk, Any] = {}  # Dask drops a task when its future is dropped
        self._recount_due = 0.0

    def _unreachable(self) -> ConnectionError:
        return ConnectionError(
            f"The Dask scheduler at {self._address} cannot be reached; "
            "check that `dask scheduler` runs there, and run again to resume."
        )

    def _connected(self) -> Any:
        import distributed

        if self._client is None:
            try:
                self._client = distributed.Client(
                    self._address, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError):
                raise self._unreachable() from None
            if not self._client.nthreads():
                print(f"Waiting for workers to join {self._address}.", file=sys.stderr)
        if self._client.status != "running":
            raise self._unreachable()
        return self._client

    @property
    def workers(self) -> int:
        client = self._connected()
        if time.monotonic() >= self._recount_due:
            try:
                self._workers = max(1, sum(client.nthreads().values()))
            except OSError:
                raise self._unreachable() from None
            self._recount_due = time.monotonic() + _RECOUNT_SECONDS
        return self._workers

    def submit(self, chunk: Chunk) -> None:
        self._send(chunk, None)

    def _send(self, chunk: Chunk, needy_worker: str | None) -> None:
        client, job = self._connected(), chunk.job
        if job.key not in self._payloads:
            with warnings.catch_warnings(action="ignore"):  # it would advise scattering
                self._payloads[job.key] = client.submit(bytes, job.payload, pure=False)
        payload, place = None, {}
        if needy_worker:
            payload = self._payloads[job.key]
            place = {"workers": [needy_worker], "allow_other_workers": True}
        arguments = job.key, payload, list(self._sent), _Opaque(chunk.items)
        self._sent[job.key] = self._sent.get(job.key, 0) + 1
        self._futures[chunk] = client.submit(_run_on_cluster, *arguments, pure=False, **place)
        self._watch(chunk, self._futures[chunk])

    def _result(self, chunk: Chunk, future: Any) -> list[Timed] | None:
        import distributed

        del self._futures[chunk]
        try:
            results = future.result()
        except distributed.KilledWorker:
            raise ChildProcessError(WORKER_DIED) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise self._unreachable() from None
        if isinstance(results, str):
            self._send(chunk, results)
            return None
        return results

    def release(self, job: Job) -> None:
        super().release(job)
        self._payloads.pop(job.key, None)

    def stop(self) -> None:
        super().stop()
        client, self._client = self._client, None
        if client:
            client.close()
        self._payloads, self._futures = {}, {}


class _Opaque(Sequence):
    """Hides items from Dask, which would take a tuple that starts with a function for a task."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]
