"""A model as a live sensor."""

import math
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from .._file import UNREADABLE
from .._model import Model
from .._run import State
from .._settings import check_setting
from .._types import Array
from . import _storage
from ._estimate import Estimate, Estimates
from ._gate import Gate, is_plain
from ._history import History
from ._rows import Row, Time, pick, seconds, with_modes

_MOST_ROWS = 1_000_000  # to remember, or to hold an input for
_DAY = 86400  # seconds


class Sensor:
    """Runs a model a row at a time, and corrects it with whatever is measured.

    On clean rows it gives what `model.simulate(inputs, use_measured=outputs)` does. A measurement
    that is far from its estimate is not believed, unless the next two agree with it.

    Args:
        hold: For how many rows an input without a value keeps its last one. After that there are
            no estimates, and the run starts afresh when the input is back. An input that the
            model's log recorded only when it changed is held for any time.
        history: How many rows late a measurement may be.

    Attributes:
        bookmark: The caller's own record of its place, as JSON values. It is saved with the state.

    Example:
        >>> import esn_core, pandas as pd
        >>> log = pd.DataFrame({"flow": np.sin(np.arange(200))}).eval("level = 2 * flow")
        >>> esn = esn_core.ESN(n_units=0, ridge=1e-9).fit(log[["flow"]], log[["level"]])
        >>> sensor = Sensor(esn.model_)
        >>> round(sensor.step({"flow": 0.25}).values["level"], 3)
        0.5
        >>> sensor.step({"flow": None}).held
        ('flow',)
    """

    def __init__(self, model: Model, *, hold: int = 5, history: int = 10_000) -> None:
        if not isinstance(model, Model):
            raise ValueError(f"A sensor needs a Model, as from esn_core.load; this is {model!r}.")
        check_setting("hold", hold, (0, _MOST_ROWS))
        check_setting("history", history, (0, _MOST_ROWS))
        self.model, self.hold, self.history = model, int(hold), int(history)
        self.bookmark: dict[str, Any] = {}
        self._inputs = np.full(model.n_inputs, np.nan)  # the latest value of each
        self._ages = np.zeros(model.n_inputs)  # and the rows since
        self._time = math.nan
        self.restart()
        self._broke_off = False

    @property
    def rows(self) -> int:
        """The rows since the run began."""
        return self._history.end

    @property
    def state(self) -> State:
        """For `model.simulate`, to look ahead from the latest row."""
        return self._history.state

    def step(self, row: Row, *, time: Time | None = None) -> Estimate:
        """Estimate the next row's outputs.

        Args:
            row: The inputs by name, and any outputs that were measured. A value that is absent,
                None or NaN is a hole. Other names are passed over.
            time: A date, or a number in the unit of the log's time column. With it, skipped rows
                count as holes, and `correct` can find this row.

        Raises:
            ValueError: If a value is no number, an input has never had one, or the time does not
                advance. The sensor is then as it was.
        """
        inputs, outputs = self.model.column_names
        numbers = pick(with_modes(row, self._reading.get("modes", {})), inputs + outputs)
        given, measured = np.split(numbers, [len(inputs)])
        holes = np.isnan(given)
        if unknown := _named(inputs, holes & np.isnan(self._inputs)):
            raise ValueError(f"The first row needs a value of {', '.join(map(repr, unknown))}.")
        now = math.nan if time is None else seconds(time)
        self.skip_to(now)
        values, ages = np.where(holes, self._inputs, given), np.where(holes, self._ages + 1, 0)
        missing, restarted = ages > self._holds, self._broke_off
        if missing.any():
            self.restart()
            found, restarted = Estimates.blank(1, len(outputs)), False
        else:
            found = self.run(values[None], measured[None], np.array([now]))
        self._inputs, self._ages, self._time = values, ages, now
        middle, low, high = (dict(zip(outputs, a[0].tolist(), strict=True)) for a in found[:3])
        return Estimate(
            values=middle,
            low=low,
            high=high,
            held=_named(inputs, holes & ~missing),
            missing=_named(inputs, missing),
            rejected=_named(outputs, found.rejected[0]),
            extrapolated=bool(found.extrapolated[0]),
            diverged=bool(found.diverged[0]),
            restarted=restarted,
        )

    def correct(
        self, measured: Row, *, time: Time | None = None, rows_ago: int | None = None
    ) -> tuple[str, ...]:
        """Take measurements that arrive late, as if they had come with the row they belong to.

        Args:
            measured: Outputs by name. One that the row had already is replaced.
            time: When they were sampled. The nearest row that `step` had a time for is taken.
            rows_ago: In place of the time: 0 is the latest row.

        Returns:
            The outputs whose measurement was not believed.

        Raises:
            ValueError: If the row has not come yet, or is no longer remembered.
        """
        outputs = self.model.column_names[1]
        if np.isnan(values := pick(measured, outputs)).all():
            raise ValueError(f"There is no value of {' or '.join(map(repr, outputs))} to take.")
        if (time is None) == (rows_ago is None):
            raise ValueError("Say when it was sampled: give either time or rows_ago.")
        row = self._row_at(seconds(time)) if time is not None else self.rows - 1 - (rows_ago or 0)
        if row is None or not self._history.first <= row < self.rows:
            raise ValueError(
                f"The sample is not among the {self.rows - self._history.first} rows that the "
                "sensor remembers: it is newer than the latest, or older than its history or run."
            )
        return _named(outputs, self._take_late(row, values))

    def correct_all(self, times: Array, measured: Array) -> int:
        """Like `correct` on many rows, of which those with nothing new cost nothing.

        Times, in seconds for dates, that are not exactly a remembered row's are passed over.
        Returns how many values were new, and believed.
        """
        history, taken = self._history, 0
        table = history.table
        _, places, given = np.intersect1d(table[:, 0], times, return_indices=True)
        values = measured[given]
        news = ~np.isnan(values) & (values != table[places, 1 + self.model.n_inputs :])
        for k in np.flatnonzero(news.any(axis=1)):
            rejected = self._take_late(history.first + int(places[k]), values[k])
            taken += int((news[k] & ~rejected).sum())
        return taken

    def restart(self) -> None:
        """Begin a new run with the next row, as for a new batch."""
        self._history = History(self.model, self.history)
        self._gates = [Gate() for _ in range(self.model.n_outputs)]
        self._refused: set[tuple[int, int, float]] = set()  # the row, output and value
        self._broke_off = True

    def save(self, path: str | PathLike[str]) -> None:
        """Write the state, whole or not at all. It holds the rows that the sensor remembers."""
        header = {
            "hold": self.hold,
            "history": self.history,
            "bookmark": self.bookmark,
            "broke_off": self._broke_off,
            "refused": sorted(self._refused),
            "gates": [vars(gate) for gate in self._gates],
        }
        latest = {"inputs": self._inputs, "ages": self._ages, "time": self._time}
        _storage.write(path, self._fingerprint, header, latest | self._history.arrays())

    @classmethod
    def load(cls, path: str | PathLike[str], model: Model) -> Self:
        """Carry on exactly where the saved sensor stood. Nothing in the file is ever executed.

        Raises:
            ValueError: If the file is damaged, or was saved with another model.
        """
        header, arrays = _storage.read(path, cls(model)._fingerprint)
        try:
            sensor = cls(model, hold=header["hold"], history=header["history"])
            sensor.bookmark, sensor._broke_off = header["bookmark"], header["broke_off"]
            sensor._gates = [Gate(**header["gates"][k]) for k in range(model.n_outputs)]
            sensor._refused = set(map(tuple, header["refused"]))
            sensor._inputs[:], sensor._ages[:] = arrays["inputs"], arrays["ages"]
            sensor._time = float(arrays["time"])
            sensor._history.restore(arrays)
        except UNREADABLE as error:
            raise _storage.damaged(path) from error
        return sensor

    def skip_to(self, time: float) -> None:
        """Treat the rows that did not come before `time`, in seconds for a date, as holes."""
        step = self.model.info.get("sample_time")
        elapsed = time - self._time
        if elapsed <= (step or 0) / 2:
            raise ValueError(
                f"This row's time is {elapsed:g} after the last one's, and the sample time is "
                f"{step or 'unknown'}. Give each row once, in order, and late values to `correct`."
            )
        if step and elapsed > 0 and self._reading.get("weekdays"):
            days = (np.array([self._time, time]) // _DAY).astype(int).astype("datetime64[D]")
            elapsed = step * np.busday_count(*days)
        if not (step and elapsed > 1.5 * step):
            return
        skipped = round(elapsed / step) - 1
        ages = self._ages + skipped
        if skipped > self.hold or (ages > self._holds).any():
            self.restart()
        else:
            unmeasured = np.full((skipped, self.model.n_outputs), np.nan)
            times = self._time + step * np.arange(1, skipped + 1)
            self.run(np.tile(self._inputs, (skipped, 1)), unmeasured, times)
        self._ages = ages

    def run(self, inputs: Array, measured: Array, times: Array) -> Estimates:
        """Like `step` on many rows, and far faster. They have no holes, and skip no time."""
        table = np.column_stack([times, inputs, measured])
        found, done, size = Estimates.blank(*measured.shape), 0, len(table)
        while done < len(table):
            taken = self._take(table[done : done + min(size, self._history.room)])
            for whole, part in zip(found, taken, strict=True):
                whole[done : done + len(part)] = part
            done, size = done + len(taken.values), 2 * len(taken.values)
        if len(table):
            self._inputs, self._ages, self._time = inputs[-1].copy(), 0 * self._ages, times[-1]
        return found

    def _take(self, rows: Array) -> Estimates:
        """Take the rows up to the first that needs a decision, or else that row alone."""
        history, measured = self._history, rows[:, 1 + self.model.n_inputs :]
        run = history.run(rows, history.state)
        found = Estimates.of(run, self.model)
        errors, plain = self._errors(found, measured)
        routine = (plain & ~self._impossible(measured)).all(axis=1) & ~found.diverged
        if len(rows) > 1 and not routine.all():
            return self._take(rows[: max(routine.argmin(), 1)])
        self._broke_off = False
        if routine.all():
            history.append(rows, run.state)
            for gate, column in zip(self._gates, errors.T, strict=True):
                gate.believe(column[~np.isnan(column)].tolist())
        elif found.diverged[0]:
            self.restart()
        else:
            unmeasured = np.c_[rows[:, : -len(self._gates)], np.nan * measured]
            history.append(unmeasured, history.run(unmeasured, history.state).state)
            found.rejected[0] = self._judge(self.rows - 1, measured[0], errors[0], plain[0])
        return found

    def _take_late(self, row: int, values: Array) -> np.ndarray:
        """Returns which are rejected. A value that comes again is not judged again."""
        taken = values == self._history.measured(row)
        again = ~taken & [(row, k, v) in self._refused for k, v in enumerate(values.tolist())]
        if np.isnan(values := np.where(taken | again, np.nan, values)).all():
            return again
        found = Estimates.of(self._history.run_through(row), self.model)
        errors, plain = self._errors(found, values)
        return again | self._judge(row, values, errors[-1], plain[-1])

    def _judge(self, row: int, values: Array, errors: Array, plain: np.ndarray) -> np.ndarray:
        """Feed what the gates believe of a past row's measurements. Returns which they reject."""
        rejected, changed = self._impossible(values), []
        for k in np.flatnonzero(~np.isnan(values) & ~rejected):
            believed = self._gates[k].judge(row, float(values[k]), float(errors[k]), plain[k])
            rejected[k] = not believed
            for earlier, value in believed:
                if earlier >= self._history.first:
                    self._history.measured(earlier)[k] = value
                    changed.append(earlier)
        self._refused |= {(row, int(k), float(values[k])) for k in np.flatnonzero(rejected)}
        if len(self._refused) > 2 * values.size * (self.rows - self._history.first):
            self._refused = {one for one in self._refused if one[0] >= self._history.first}
        if changed:
            self._history.run_again(min(changed))
        return rejected

    def _errors(self, found: Estimates, measured: Array) -> tuple[Array, np.ndarray]:
        """The errors on the scale that the model learned on, and which are plainly harmless."""
        middle, low, high = self._scaled(np.array(found[:3]))
        errors = self._scaled(measured) - middle
        return errors, is_plain(errors, np.maximum(high - middle, middle - low))

    def _impossible(self, measured: Array) -> np.ndarray:
        """Whether a value lies where the model itself would count as diverged."""
        scaled = self._scaled(measured)
        return (scaled < self._limits[0]) | (scaled > self._limits[1])

    def _scaled(self, outputs: Array) -> Array:
        centre, spread = self.model.scaling.packed[:, self.model.n_inputs :]
        return (self.model.scaling.warp(outputs) - centre) / spread

    def _row_at(self, time: float) -> int | None:
        gaps = np.abs(self._history.table[:, 0] - time)
        if len(gaps) and np.isnan(gaps).all():
            raise ValueError("The rows have no times; give them to `step`, or use rows_ago.")
        if not (gaps <= (self.model.info.get("sample_time") or 1)).any():
            return None
        return self._history.first + int(np.nanargmin(gaps))

    @property
    def _reading(self) -> dict[str, Any]:
        """How the model's log was read."""
        return self.model.info.get("reading") or {}

    @cached_property
    def _holds(self) -> Array:
        on_change = self._reading.get("hold", ())
        columns = (
            name if name in on_change else name.partition("=")[0]
            for name in self.model.column_names[0]
        )
        return np.array([np.inf if name in on_change else self.hold for name in columns])

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        limits = np.array([member.limits for member in self.model.members])
        return limits[..., 0].min(axis=0), limits[..., 1].max(axis=0)

    @cached_property
    def _fingerprint(self) -> str:
        return _storage.fingerprint(self.model)


def _named(names: tuple[str, ...], chosen: np.ndarray) -> tuple[str, ...]:
    return tuple(name for name, flag in zip(names, chosen.tolist(), strict=True) if flag)
