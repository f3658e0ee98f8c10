"""One member's free runs on scaled signals, with none of a model's checks."""

from typing import NamedTuple

import numpy as np

from . import _kernels
from ._member import Member
from ._types import Array, Indices


class Bare(NamedTuple):
    """For callers that made the member themselves, and have scaled tables with its columns."""

    member: Member

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array | None:
        """As `Model.free_runs`, but scaled."""
        net, shown = self.member.kernel, -1 if warmup is None else int(warmup)
        out = np.full((len(starts), horizon, len(net.outputs)), np.nan)
        return out if _kernels.free_runs(net, table, starts, shown, use_measured, out) else None
