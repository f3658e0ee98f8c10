"""The scikit-learn estimator."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from ._arrays import as_rows, check_inputs, check_outputs, is_batches, names_of
from ._model import Model
from ._reservoir import DrivenReservoir
from ._reservoir_kernels import collect
from ._reservoir_member import ReservoirMember
from ._run import Run, State
from ._scaling import Scaling
from ._settings import Settings, check_setting
from ._training import Training
from ._training_set import UNFITTED, Record, TrainingSet
from ._types import Array
from ._weights import Weights

# The settings that draw weights, which a given reservoir has already.
_DRAWING = (
    *("n_units", "in_degree", "leak_rate", "spectral_radius", "input_scale"),
    *("feedback_scale", "bias_scale", "input_lags", "output_lags"),
)


@dataclass(kw_only=True, eq=False, repr=False)
class ESN(MultiOutputMixin, RegressorMixin, TransformerMixin, BaseEstimator):
    """A leaky echo state network with output feedback and a ridge readout.

    With inputs u and outputs y scaled to zero mean and unit variance::

        z[t] = u[t], u[t−1], ... and y[t−1], y[t−2], ...
        x[t] = (1 − a) x[t−1] + a tanh(W x[t−1] + W_z z[t] + b)
        y[t] = readout of [x[t], 1], and of z[t] if `direct_ridge` is given

    Good settings depend on the data; `studies.tune` finds them.

    Args:
        n_units: The size of x. With 0 the model is linear (ARX).
        in_degree: Links into each unit.
        leak_rate: The a above; small for slow processes.
        spectral_radius: W's largest absolute eigenvalue.
        input_scale: Input weights are uniform within ± this over √input_lags.
        feedback_scale: Likewise for the outputs; 0 feeds nothing back to the reservoir.
        bias_scale: Likewise for b.
        ridge: The λ of (XᵀX + λI), accurate down to 1e-22.
        direct_ridge: The λ for z in the readout; None leaves z out.
        input_lags: Rows of u in z.
        output_lags: Rows of y in z.
        noise: The half-width of uniform noise inside the tanh, during training only.
        washout: Leading rows of each batch that are left out of the fit.
        random_state: Fixes every weight.
        reservoir: Your own weights, from `Reservoir.from_matrices`. They take the place of the
            settings from `n_units` to `bias_scale`, and of the lags. Nothing is then scaled, and
            every run starts from x = 0.

    Example:
        >>> import numpy as np
        >>> wave = np.sin(np.arange(700) / 5)
        >>> esn = ESN(n_units=100, random_state=0).fit(None, wave[:600])
        >>> run = esn.simulate(warmup=wave[:600], steps=100)
        >>> bool(np.abs(run.outputs[600:] - wave[600:]).max() < 1e-3)
        True
    """

    n_units: int = Settings.n_units
    in_degree: int = Settings.in_degree
    leak_rate: float = Settings.leak_rate
    spectral_radius: float = Settings.spectral_radius
    input_scale: float = Settings.input_scale
    feedback_scale: float = Settings.feedback_scale
    bias_scale: float = Settings.bias_scale
    ridge: float = Settings.ridge
    direct_ridge: float | None = Settings.direct_ridge
    input_lags: int = Settings.input_lags
    output_lags: int = Settings.output_lags
    noise: float = Settings.noise
    washout: int = 100
    random_state: int | np.random.RandomState | None = 0
    reservoir: DrivenReservoir | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Fit afresh.

        Args:
            X: Inputs (rows, inputs), None for a pure series, or a list with an array per batch.
            y: Outputs (rows,) or (rows, outputs), NaN where unmeasured, or a list likewise.
        """
        settings = self._settings()
        check_setting("washout", self.washout, (0, math.inf))
        if y is None:
            raise ValueError("ESN requires y to be passed, but the target y is None.")

        outputs = list(y) if is_batches(y) else [y]
        inputs = [None] * len(outputs) if X is None else list(X) if is_batches(X) else [X]
        if len(inputs) != len(outputs):
            raise ValueError(
                f"There are {len(inputs)} input batches but {len(outputs)} of outputs."
            )
        names = names_of(inputs[0]), names_of(outputs[0])
        data = self._training_set(inputs, outputs, names)
        if data.n_inputs == 0 and not settings.feeds_back:
            raise ValueError(
                "A series without inputs needs feedback_scale and output_lags above 0, "
                "or a reservoir with w_feedback."
            )

        # Rounding must die away in the reservoir, and must not drown a noise that was asked for.
        single = settings.spectral_radius < 1 and not settings.noise
        member = Training(settings, data, self.reservoir, single=single).member()
        shares, flat = np.ones(data.n_outputs), np.asarray(outputs[0]).ndim == 1
        self.model_ = Model((member,), shares[None], data.scaling, *names, flat=flat)
        self.n_features_in_ = data.n_inputs
        self.__dict__.pop("feature_names_in_", None)
        if names[0] is not None:
            self.feature_names_in_ = np.array(names[0], dtype=object)
        return self

    def predict(self, X: Any) -> Any:
        """Run free over the inputs, with no measured outputs. A list of batches gives a list."""
        return self._fitted().predict(X)

    def transform(self, X: Any) -> Any:
        """Return the states x (rows, units) of the run that `predict` makes."""
        model = self._fitted()
        if is_batches(X):
            return [self._states(model, batch) for batch in X]
        return self._states(model, X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        return np.array([f"unit{k}" for k in range(self._member().n_units)], dtype=object)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of `predict` over the measured rows, averaged over the outputs.

        The arguments are shaped as for `fit`, and `sample_weight` has a value for each row of `y`.
        Batches are pooled. A series has no inputs to predict from, so each of its batches is
        forecast from its first `washout` rows, and scored on the others.
        """
        model = self._fitted()
        batches = list(y) if is_batches(y) else [y]
        measured = [as_rows(batch, "outputs", model.outputs) for batch in batches]
        if X is None:
            predicted = [self._forecast(rows) for rows in measured]
        else:
            inputs = X if is_batches(X) else [X]
            predicted = [as_rows(model.predict(batch), "predictions") for batch in inputs]
        shapes = [[rows.shape for rows in side] for side in (measured, predicted)]
        if shapes[0] != shapes[1]:
            raise ValueError("The outputs have shapes {}, but the predictions {}.".format(*shapes))
        check_outputs(targets := np.concatenate(measured), "outputs")
        weights = np.ones(len(targets)) if sample_weight is None else np.hstack(sample_weight)
        if weights.shape != (len(targets),):
            raise ValueError(f"sample_weight has {len(weights)} values for {len(targets)} rows.")
        pairs = np.array([targets, np.concatenate(predicted)])
        pairs /= model.scaling.spread[model.n_inputs :]  # so that no square overflows
        known = ~np.isnan(pairs).any(axis=0)
        if not known.any():
            raise ValueError("No output is measured in the rows that are scored.")
        scores = [
            r2_score(*pairs[:, rows, output], sample_weight=weights[rows])
            for output, rows in enumerate(known.T)
            if rows.any()
        ]
        return float(np.mean(scores))

    @property
    def weights_(self) -> Weights:
        """Copies of the fitted network's weights, as dense arrays in the data's units."""
        return Weights.of(self._member(), self._fitted().scaling)

    def simulate(
        self,
        inputs: Any = None,
        *,
        warmup: Any = None,
        steps: int | None = None,
        state: State | None = None,
        use_measured: Any = None,
    ) -> Run:
        """Run with a warm-up, or carry on from an earlier run. See `Model.simulate`."""
        return self._fitted().simulate(
            inputs, warmup=warmup, steps=steps, state=state, use_measured=use_measured
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, which `esn_core.load` reads."""
        self._fitted().save(path)

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError("This ESN is not fitted yet; call fit first.") from None

    def _member(self) -> ReservoirMember:
        (member,) = self._fitted().members
        assert isinstance(member, ReservoirMember)
        return member

    def _settings(self) -> Settings:
        shared = {name: getattr(self, name) for name in _SHARED}
        if self.reservoir is not None:
            if not isinstance(self.reservoir, DrivenReservoir):
                raise ValueError("reservoir must come from Reservoir.from_matrices(w, w_in).")
            if changed := [name for name in _DRAWING if shared[name] != getattr(Settings, name)]:
                raise ValueError(
                    f"{changed[0]} cannot change a given reservoir; leave it at its default, and "
                    "change the arguments of Reservoir.from_matrices."
                )
            shared["output_lags"] = 1 if self.reservoir.w_feedback.size else 0
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Settings(**shared, seed=seed)

    def _states(self, model: Model, inputs: Any) -> Array:
        net, rows = self._member().kernel, model._input_rows(inputs, None, 0)
        table = model.scaling.apply(
            np.hstack([rows, np.full((len(rows), model.n_outputs), np.nan)])
        )
        design = np.empty((len(rows), net.n_units + model.n_outputs))
        if len(rows):
            collect(net, net.initial, True, table, design, np.zeros((0, 0)))
        return design[:, : net.n_units]

    def _forecast(self, measured: Array) -> Array:
        """A series' free run after its first `washout` rows, for which it is NaN."""
        shown = measured[: self.washout]
        run = self.simulate(warmup=shown, steps=len(measured) - len(shown))
        predicted = as_rows(run.outputs, "predictions")
        predicted[: len(shown)] = np.nan
        return predicted

    def _training_set(self, inputs: list[Any], outputs: list[Any], names: Any) -> TrainingSet:
        records, widths, seen = [], set(), np.zeros(1, dtype=bool)
        for index, (given, wanted) in enumerate(zip(inputs, outputs, strict=True)):
            of = f" of batch {index}" if len(outputs) > 1 else ""
            y = as_rows(wanted, "outputs" + of, names[1])
            u = np.zeros((len(y), 0)) if given is None else as_rows(given, "inputs" + of, names[0])
            check_inputs(u, "inputs" + of)
            check_outputs(y, "outputs" + of)
            widths.add((u.shape[1], y.shape[1]))
            if len(u) != len(y):
                raise ValueError(f"The inputs{of} have {len(u)} rows but the outputs {len(y)}.")
            if len(widths) > 1 or not y.shape[1]:
                raise ValueError(f"The outputs{of} have no columns, or not those of batch 0.")
            if len(y) <= self.washout:
                raise ValueError(
                    f"Batch {index} has {len(y)} rows but washout is {self.washout}; "
                    "lower washout or drop it."
                )
            seen = seen | ~np.isnan(y[self.washout :]).all(axis=0)
            parts = np.zeros(len(y), dtype=np.int8)
            parts[: self.washout] = UNFITTED
            records.append(Record(np.concatenate([u, y], axis=1), parts))
        if not seen.all():
            raise ValueError(f"Output {seen.argmin()} (from 0) has no value after the washout.")
        if self.reservoir is None:
            return TrainingSet(records, u.shape[1])
        ranges = Scaling.learn(np.concatenate([record.table for record in records]))
        zeros = np.zeros_like(ranges.centre)
        return TrainingSet(records, u.shape[1], replace(ranges, centre=zeros, spread=zeros + 1))


_SHARED = ESN.__annotations__.keys() & Settings.__annotations__.keys()
