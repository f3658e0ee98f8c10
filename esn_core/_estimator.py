"""The scikit-learn estimator."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from ._arrays import as_rows, check_inputs, check_outputs, is_batches, names_of
from ._model import Model
from ._run import Run, State
from ._settings import Settings, check_setting
from ._training import Training
from ._training_set import UNFITTED, Record, TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class ESN(MultiOutputMixin, RegressorMixin, BaseEstimator):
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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit afresh.

        Args:
            X: Inputs (rows, inputs), None for a pure series, or a list with an array per batch.
            y: Outputs (rows,) or (rows, outputs), NaN where unmeasured, or a list likewise.
        """
        shared = {name: getattr(self, name) for name in _SHARED}
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings = Settings(**shared, seed=seed)
        check_setting("washout", self.washout, (0, math.inf))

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
                "A series without inputs needs feedback_scale and output_lags above 0."
            )

        model = Model.of(Training(settings, data).member(), data.scaling)
        flat = np.ndim(outputs[0]) == 1
        self.model_ = replace(model, inputs=names[0], outputs=names[1], flat=flat)
        self.n_features_in_ = data.n_inputs
        self.__dict__.pop("feature_names_in_", None)
        if names[0] is not None:
            self.feature_names_in_ = np.array(names[0], dtype=object)
        return self

    def predict(self, X: Any) -> Any:
        """Run free over the inputs, with no measured outputs. A list of batches gives a list."""
        return self._fitted().predict(X)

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
        return TrainingSet(records, u.shape[1])


_SHARED = ESN.__annotations__.keys() & Settings.__annotations__.keys()
