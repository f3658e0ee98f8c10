"""All that we use of other libraries beyond their documented interfaces.

A test fails when one of these changes, and pyproject.toml bounds those libraries' versions. The
columns of Optuna's tables are in `storage/_tables.py`, and are used only at a known revision.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import optuna
    import sqlalchemy as sa

# The study attributes in which optuna-dashboard keeps a note and a figure, in numbered pieces.
DASHBOARD_NOTE, DASHBOARD_NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
DASHBOARD_FIGURE = "dashboard:plot_data:"
DASHBOARD_PIECE = 2045  # characters

# Or loky takes large data for a leak, and restarts the worker.
LOKY_KEEPS_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


def optuna_tables() -> sa.MetaData:
    """Optuna's tables, with their mappers made."""
    from optuna.storages._rdb.models import BaseModel

    BaseModel.registry.configure()
    return BaseModel.metadata


def sessions_of(storage: optuna.storages.RDBStorage) -> Any:
    """The registry from which Optuna takes each thread's SQLAlchemy session."""
    return storage.scoped_session


class KeepsOptimiser:
    """For a `CmaEsSampler`: unpack its state once, not for every trial. It is updated in place."""

    _cma_rng: Any
    _kept: Any = None

    def _restore_optimizer(self, completed_trials: list[optuna.trial.FrozenTrial]) -> Any:
        self._kept = self._kept or super()._restore_optimizer(completed_trials)  # type: ignore[misc]
        return self._kept

    def draw(self, number: int) -> Any:
        """What the sampler would give that trial in the unit cube, or None if it has to be asked.

        Once it has updated its distribution, a further trial is only a seed and a draw.
        """
        if self._kept is None:
            return None
        self._kept.reseed_rng(self._cma_rng.rng.randint(1, 2**16) + number)
        return self._kept.ask().clip(0, math.nextafter(1, 0))
