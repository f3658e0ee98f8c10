"""A fitted model, and its runs."""

import io
import warnings
import zlib
from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from . import _kernels
from ._arrays import as_rows, check_inputs, check_outputs, is_batches, with_indicators
from ._bare import Bare
from ._file import read, to_bytes, write_atomically
from ._mixture import Mixture
from ._run import DivergenceWarning, Run, State
from ._settings import check_setting
from ._timing import check_times
from ._types import STABLE, Array, Indices

if TYPE_CHECKING:  # imported on first use, since a plain run needs no SciPy
    from ._dynamics._description import Description
    from ._dynamics._plans import Planner
    from ._dynamics._reduction import LinearModel

MAX_STEPS = 100_000_000
_FLOAT = np.dtype(float)
_entry_points: dict[type, Callable[..., Any]] = {}


class Model(Mixture):
    """A fitted model: an average of networks that simulates a process. See `Mixture`."""

    def predict(self, inputs: Any) -> Any:
        """Run free over `inputs`, with no measured outputs. A list of batches gives a list."""
        if is_batches(inputs):
            return [self.simulate(batch).outputs for batch in inputs]
        return self.simulate(inputs).outputs

    def simulate(
        self,
        inputs: Any = None,
        *,
        warmup: Any = None,
        steps: int | None = None,
        state: State | None = None,
        use_measured: Any = None,
        warn: bool = True,
    ) -> Run:
        """Run the model, feeding back measured outputs where given and its own elsewhere.

        Row t of the result depends on inputs up to row t, and on outputs up to row t − 1.

        Args:
            inputs: Shape (rows, inputs), or None for a model without inputs.
            warmup: Measured outputs for the leading rows, NaN where unmeasured. Those rows of the
                result are one-step predictions.
            steps: For a model without inputs, how many rows to run after the warm-up.
            state: An earlier run's, to carry on from it.
            use_measured: For a soft sensor: measured outputs for all rows, in place of `warmup`,
                or True if they are columns of the DataFrame `inputs`.
            warn: False if you read the run's `diverged` yourself.

        Warns:
            DivergenceWarning: If an output had to be held at its limit.
        """
        if use_measured is not None and use_measured is not False:
            warmup = self._measurements(inputs, warmup, use_measured)
        measured, fed = self._unmeasured, None
        if warmup is not None:
            measured = self._rows(warmup, "measured outputs", self.outputs, self.n_outputs)
            check_outputs(measured, "measured outputs")
            measured, fed = self.scaling.warp(measured), ~np.isnan(measured)
        rows = self._input_rows(inputs, steps, len(measured))
        before = self._own(state)

        tally, members, lost = self._advance(before, rows, measured)
        diverged = self._mix_survivors(before, rows, measured, lost, tally) if lost else None
        last = before.last_measured
        if fed is not None and len(fed):
            latest = before.rows + len(fed) - 1 - fed[::-1].argmax(axis=0)
            last = np.where(fed.any(axis=0), latest, last)
            if not before.rows:  # the start settled on row 0's outputs, which row 0 must not see
                tally[:, :1] = self._advance(before, rows[:1], self._unmeasured)[0]
        if diverged is not None and warn:
            message = (
                f"The free run diverged at row {diverged} (from 0) and was held at a limit; do not "
                "trust it from there. Check that the inputs stay within their training range."
            )
            warnings.warn(message, DivergenceWarning, stacklevel=2)
        after = State(
            members,
            before.rows + len(rows),
            last,
            before.owner,
            frozenset(lost) if lost else before.lost,
        )
        outputs = self.scaling.unwarp(tally[0])
        outputs = outputs.ravel() if self.flat else outputs
        return Run(outputs, after, diverged, self, (before, rows.copy(), fed, tally))

    def free_runs(
        self,
        table: Any,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array | None:
        """Run free from many starting points in one record.

        Args:
            table: Shape (rows, inputs + outputs), or a DataFrame with those columns.
            starts: Each run's first free row, ascending.
            horizon: The rows in each run.
            warmup: The measured rows shown before each run; by default, all earlier ones.
            use_measured: Whether to go on feeding measurements back, as a soft sensor does.

        Returns:
            Shape (starts, horizon, outputs), NaN past the record's end; None if a run diverged.
        """
        if not isinstance(table, np.ndarray):
            names = sum(self.column_names, ()) if self.outputs else None
            table = self._rows(table, "rows", names, len(self.scaling.centre))
        starts = np.array(starts, dtype=np.int64)
        if len(starts) == 0 or (np.diff([0, *starts, len(table) - 1]) < 0).any():
            raise ValueError(f"starts must ascend, and lie within the {len(table)} rows.")
        if table.shape[1:] != self.scaling.centre.shape or horizon < 1:
            raise ValueError("Give a column for each input and output, and a horizon above 0.")
        first = 0 if warmup is None else max(starts[0] - warmup, 0)
        rows, places = self.scaling.apply(table[first : starts[-1] + horizon]), starts - first
        mixed = np.zeros((len(starts), horizon, self.n_outputs))
        for member, shares in zip(self.members, self.shares, strict=True):
            out = Bare(member).free_runs(
                rows, places, horizon, warmup, use_measured=bool(use_measured)
            )
            if out is None:
                if len(self.members) == 1:
                    return None
                return self._runs_one_by_one(table, starts, horizon, warmup, use_measured)
            mixed += out * shares
        return self.scaling.restore(mixed)

    def rollout(self, plans: Any, *, state: State | None = None) -> Array:
        """Run many plans free from one state, each as `simulate` would, but much faster.

        Args:
            plans: Shape (plans, rows, inputs), or a list of DataFrames.
            state: An earlier run's. Without it, each plan starts as `predict` does.

        Returns:
            Shape (plans, rows, outputs).
        """
        return self._planner.rollout(plans, self._own(state))

    def jacobian(self, plan: Any, *, state: State | None = None) -> Array:
        """The exact derivatives of a plan's outputs by its inputs, in the data's units.

        Args:
            plan: Shape (rows, inputs).
            state: As in `rollout`.

        Returns:
            Shape (rows, outputs, rows, inputs): [t, i, s, j] is output i at row t, by input j at
            row s.
        """
        return self._planner.jacobian(self._input_rows(plan, None, 0), self._own(state))

    def steady_state(self, inputs: Any = None) -> Array:
        """The outputs at which the model comes to rest, if these inputs are held.

        Args:
            inputs: Shape (inputs,), or (points, inputs) for a row of outputs at each. Or values
                by name; an input that is not given takes its typical value in the log.

        Warns:
            SteadyStateWarning: If an output integrates, or the model diverges or keeps
                oscillating. Such outputs are NaN.
        """
        from ._dynamics._steady import steady_state

        return steady_state(self, inputs)

    def linearize(self, inputs: Any = None) -> "LinearModel":
        """The linear model round `steady_state(inputs)`, as ``A, B, C, D, dt``.

        It is cut to the least order that keeps each step response to 1 % of its largest value.
        An integrating output gets a pole at 1. ``control.ss(*model.linearize(u))`` opens it.

        Raises:
            ValueError: If the model diverges or keeps oscillating at these inputs.
        """
        from ._dynamics._reduction import linearize

        return linearize(self, inputs)

    def describe(self, at: Any = None) -> "Description":
        """Each input's gain, time constant, dead time and overshoot on each output.

        Args:
            at: The operating point, as in `steady_state`.
        """
        from ._dynamics._describe import describe

        return describe(self, at)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. An existing file is replaced only once the new one is whole."""
        write_atomically(path, to_bytes(self))

    def _own(self, state: State | None) -> State:
        """The state to start from, checked."""
        if state is None:
            return self._initial
        if type(state) is not State or state.owner != self._initial.owner:
            raise ValueError("state must be the `.state` of an earlier run of this same model.")
        return state

    def _advance(
        self, state: State, rows: Array, measured: Array
    ) -> tuple[Array, tuple[Array, ...], dict[int, int]]:
        """The members' tally, their states, and the row at which each lost one diverged."""
        tally = np.zeros((3, len(rows), self.n_outputs))
        scaling, fresh = self.scaling.packed, not state.rows
        members: list[Array] = []
        lost = dict.fromkeys(state.lost, 0) if state.lost else {}
        for (simulate, net, shares), old in zip(self._kernels, state.members):  # noqa: B905 (slow)
            new, row = simulate(net, scaling, old, fresh, rows, measured, shares, tally)
            if row != STABLE:
                lost.setdefault(len(members), row)
            members.append(new)
        return tally, tuple(members), lost

    def _mix_survivors(
        self, state: State, rows: Array, measured: Array, lost: dict[int, int], tally: Array
    ) -> int | None:
        """Take lost members out of `tally`. Returns the row from which too few are left."""
        left = np.zeros(tally.shape)
        for index, ((simulate, net, shares), old) in enumerate(
            zip(self._kernels, state.members, strict=True)
        ):
            alive, scaling = slice(lost.get(index)), self.scaling.packed
            simulate(net, scaling, old, not state.rows, rows[alive], measured, shares, left)
        enough = (left[1] > 0.5).all(axis=1)
        changed = enough & (np.arange(len(rows)) >= min(lost.values()))
        tally[:, changed] = left[:, changed] / left[1, changed]
        return None if enough.all() else int(enough.argmin())

    def _runs_one_by_one(
        self, table: Array, starts: Indices, horizon: int, warmup: int | None, use_measured: bool
    ) -> Array | None:
        """`free_runs` for the rare mixture that loses a member on the way."""
        runs = np.full((len(starts), horizon, self.n_outputs), np.nan)
        for run, start in zip(runs, starts, strict=True):
            first = 0 if warmup is None else max(start - warmup, 0)
            inputs, outputs = np.hsplit(table[first : start + horizon], [self.n_inputs])
            shown = outputs[: None if use_measured else start - first]
            found = self.simulate(inputs, warmup=shown, warn=False)
            if found.diverged is not None:
                return None
            run[: len(inputs) - start + first] = found.outputs.reshape(outputs.shape)[
                start - first :
            ]
        return runs

    def _measurements(self, inputs: Any, warmup: Any, use_measured: Any) -> Any:
        if use_measured is not True:
            if warmup is not None:
                raise ValueError("use_measured covers the warm-up too; give only one of them.")
            return use_measured
        if warmup is None and not (self.outputs and hasattr(inputs, "columns")):
            raise ValueError("use_measured=True finds no measurements; pass them in its place.")
        return inputs if warmup is None else warmup

    def _input_rows(self, inputs: Any, steps: int | None, n_measured: int) -> Array:
        if inputs is None:
            if self.n_inputs:
                raise ValueError(f"This model needs inputs: {self.inputs or self.n_inputs}.")
            if steps is None and not n_measured:
                raise ValueError("This model has no inputs; use simulate(warmup=..., steps=...).")
            check_setting("steps", steps or 0, (0, MAX_STEPS))
            return np.zeros((n_measured + (steps or 0), 0))
        if steps is not None:
            raise ValueError("steps is for a model without inputs; this runs a row per input row.")
        if hasattr(inputs, "columns"):
            inputs = with_indicators(inputs, self.info.get("reading", {}).get("modes", {}))
        rows = self._rows(inputs, "inputs", self.inputs, self.n_inputs)
        if not _kernels.all_finite(rows):
            check_inputs(rows)
        if n_measured > len(rows):
            raise ValueError(
                f"The warm-up has {n_measured} rows but the inputs only {len(rows)}; "
                "the inputs must cover the warm-up too."
            )
        return rows

    def _rows(self, data: Any, what: str, names: tuple[str, ...] | None, width: int) -> Array:
        ready = type(data) is np.ndarray and data.dtype is _FLOAT and data.flags.carray
        if ready and data.ndim == 1:
            data = data.reshape(-1, 1)
        elif not (ready and data.ndim == 2):
            check_times(data, what, self.info)
            data = as_rows(data, what, names)
        if data.shape[1] != width:
            raise ValueError(
                f"The {what} have {data.shape[1]} columns but the model has {width}; "
                f"give shape (rows, {width}), time first."
            )
        return data

    @cached_property
    def _kernels(self) -> list[tuple[Callable[..., Any], Any, Array]]:
        pairs = zip(self.members, self.shares, strict=True)
        return [(_entry_point(one.kernel), one.kernel, shares.copy()) for one, shares in pairs]

    @cached_property
    def _planner(self) -> "Planner":
        from ._dynamics._plans import Planner

        return Planner(self)

    @cached_property
    def _unmeasured(self) -> Array:
        return np.zeros((0, self.n_outputs))

    @cached_property
    def _initial(self) -> State:
        """Stands for a run that has not begun. The members' states come from its first row."""
        sums = (zlib.crc32(array.tobytes()) for m in self.members for array in m.arrays().values())
        states = tuple(np.zeros(0) for _ in self.members)
        return State(states, 0, np.full(self.n_outputs, -1.0), hash(tuple(sums)))


def load(path: str | PathLike[str]) -> Model:
    """Read a model file. Nothing in it is ever executed.

    Raises:
        ValueError: If the file is damaged, is no model file, or comes from a later release.
    """
    with open(path, "rb") as file:
        return read(Model, file, str(path))


def from_bytes(content: bytes) -> Model:
    """Read a model from the content of a model file."""
    return read(Model, io.BytesIO(content), "The stored model")


def _entry_point(net: Any) -> Callable[..., Any]:
    """The kernel's compiled entry point, since numba's dispatch costs as much as a step.

    It does not check how arrays are laid out, which is why `Model._rows` does.
    """
    if type(net) not in _entry_points:
        table, row = np.zeros((1, 1)), np.zeros(1)
        arguments = (net, table, row, True, table, table, row, np.zeros((3, 1, 1)))
        _entry_points[type(net)] = _kernels.simulate.compile(tuple(map(numba.typeof, arguments)))
    return _entry_points[type(net)]
