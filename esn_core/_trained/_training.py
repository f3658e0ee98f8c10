"""Training a network: a linear start, refined, then grown by units and trained as a whole."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._form_member import FormMember
from .._training_set import TrainingSet
from .._types import Array, Mapper
from ._descent import descend
from ._kernels import Rows
from ._linear_start import lag_start, subspace_start
from ._network import Network
from ._priming import Noises, primed
from ._rows import Sums, training_rows
from ._settings import TrainedSettings
from ._writing import general_form

_LINEAR_STEPS, _STARTING_STEPS = 10, 4  # that the linear model, and new records' starts, need
_SHARES = 8  # of detrending, that are tried for an integrator
_WHITE_RANGE = 1e-6  # of variances: a direction that hardly varies is not blown up


@dataclass(frozen=True, eq=False)
class Trained:
    """A network as far as it has been trained. Every data set must have the same scaling.

    Raises:
        numpy.linalg.LinAlgError: From any method, if the network's run blows up.

    Example:
        >>> from esn_core import Model, Record
        >>> u = np.random.default_rng(0).normal(size=300)
        >>> y = np.tanh(np.convolve(u, 0.5 ** np.arange(1, 60))[:300])
        >>> data = TrainingSet([Record(np.column_stack([u, y]), np.zeros(300, int))], 1)
        >>> settings = TrainedSettings(states=1, units=2, inputs=((0, 0),), integrating=(False,))
        >>> member, _ = Trained.on(data, settings, steps=100).member(data)
        >>> bool(np.abs(Model.of(member, data.scaling).predict(u)[:, 0] - y)[50:].max() < 1e-6)
        True
    """

    settings: TrainedSettings
    network: Network
    linear: Array | None  # the M of the linear model that it grew from
    centre: Array  # of [s, u] under that model
    sums: Sums
    lengths: tuple[int, ...]  # of the records that the starting states belong to
    converged: bool
    mapper: Mapper = map  # may share work among threads

    @classmethod
    @np.errstate(all="ignore")
    def on(
        cls,
        data: TrainingSet,
        settings: TrainedSettings,
        steps: int,
        without: int | None = None,
        mapper: Mapper = map,
    ) -> "Trained":
        """Train afresh for at most that many steps, on every part or on all but one."""
        sums = Sums.learn(data, settings)
        rows = training_rows(data, settings, sums, without)
        if settings.subspace:
            net = subspace_start(rows, settings.states, settings.seed)
        else:
            net = lag_start(rows, settings.states)
        linear_steps = min(_LINEAR_STEPS, steps) if settings.units else steps
        train = partial(descend, mapper=mapper)
        net, converged = train(_whitened(net, rows), None, rows, settings, linear_steps)
        net = _whitened(net, rows)
        linear, centre = net.M if settings.units else None, net.trace(rows)[0].mean(axis=0)[:-1]
        if settings.units:
            net, first = _grown(net, centre, settings), steps // 3 if rows.integrates.any() else 0
            if first:  # the linear model's errors say little of the noise
                net, _ = train(net, linear, _detrended(net, rows), settings, first)
            net, converged = train(net, linear, _detrended(net, rows), settings, steps - first)
        lengths = tuple(map(len, data.tables))
        return cls(settings, net, linear, centre, sums, lengths, converged, mapper)

    @np.errstate(all="ignore")
    def further(self, data: TrainingSet, steps: int, without: int | None = None) -> "Trained":
        """Train on from here, on the same data or on other."""
        rows = training_rows(data, self.settings, self.sums, without)
        net = self._started(data, rows)
        rows = _detrended(net, rows)
        net, converged = descend(
            net, self.linear, rows, self.settings, steps, warm=True, mapper=self.mapper
        )
        return replace(self, network=net, lengths=tuple(map(len, data.tables)), converged=converged)

    def widened(self, units: int) -> "Trained":
        """Return it with more units, which do nothing until it is trained on."""
        settings = replace(self.settings, units=self.settings.units + units)
        network = _grown(self.network, self.centre, settings)
        return replace(self, settings=settings, network=network, converged=False)

    @np.errstate(all="ignore")
    def error(self, data: TrainingSet) -> float:
        """The sum over the outputs of the log of the squared errors, on all parts."""
        rows = training_rows(data, self.settings, self.sums, None)
        error = np.log(self._started(data, rows).squares(rows)).sum()
        return np.inf if np.isnan(error) else float(error)

    @np.errstate(all="ignore")
    def member(
        self, data: TrainingSet, without: int | None = None, noises: Noises | None = None
    ) -> tuple[FormMember, Noises]:
        """Return it as a member, given the data of its last training.

        Measurements correct the member's state by a Kalman gain. The `noises` that this assumes
        are chosen, unless given, and are returned too.
        """
        rows = training_rows(data, replace(self.settings, detrending=0.0), self.sums, without)
        z, errors = self.network.trace(rows)
        if not np.isfinite(z).all():
            raise np.linalg.LinAlgError("The network's run blows up.")
        net = self.network._replace(M=self.network.M.copy())
        if self.settings.detrending:  # the fit was blind to a constant error
            known = ~np.isnan(errors) & rows.fitted[:, None] & (rows.integrates == 0)
            bias = np.sum(errors, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
            net.M[net.n_states :, net.P.shape[1] - 1] -= bias
        form = general_form(net, self.settings, self.sums, data, rows, z)
        return primed(form, net, self.settings, data, rows, z, noises, self.mapper)

    def _started(self, data: TrainingSet, rows: Rows) -> Network:
        """The network, with starting states for these records."""
        net = self.network
        if tuple(map(len, data.tables)) == self.lengths:
            return net
        G = np.zeros((net.n_states, rows.features.shape[1]))
        if data.from_rest:
            G[:, : 1 + data.n_outputs] = net.G[:, : 1 + data.n_outputs]
        return descend(
            net._replace(G=G),
            self.linear,
            rows,
            self.settings,
            _STARTING_STEPS,
            warm=True,
            only_starts=True,
            mapper=self.mapper,
        )[0]


def _detrended(net: Network, rows: Rows) -> Rows:
    """Raise an integrator's detrending to where its errors are least, and so about independent.

    With less, a network spends its weights on making this log's drifts cancel.
    """
    if not (rows.integrates.any() and len(net.P)):
        return rows
    shares = np.geomspace(1, rows.detrending.clip(1e-3), _SHARES)
    best = np.argmin([net.squares(rows._replace(detrending=one.copy())) for one in shares], axis=0)
    raised = shares[best, np.arange(len(best))]
    return rows._replace(detrending=np.where(rows.integrates, raised, rows.detrending))


def _whitened(net: Network, rows: Rows) -> Network:
    """The same linear network, in states that are uncorrelated and of unit variance."""
    n, (z, _) = net.n_states, net.trace(rows)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z[:, :n].T)))
    sizes = np.sqrt(np.maximum(variances, _WHITE_RANGE * variances.max(initial=1e-12)))
    # Of the white bases, take that which sorts the states by speed.
    steps = np.delete(np.diff(z[:, :n], axis=0), rows.begins[1:-1] - 1, axis=0) @ (axes / sizes)
    old = axes * sizes @ np.linalg.eigh(steps.T @ steps)[1]  # the old states, from the new
    M, new = net.M.copy(), np.linalg.inv(old)
    M[:, :n] = M[:, :n] @ old
    M[:n] = new @ M[:n]
    return Network(net.P, M, new @ net.G)


def _grown(net: Network, centre: Array, settings: TrainedSettings) -> Network:
    """Add units up to `settings.units`, with no weights out of them, so nothing changes yet."""
    generator, units = (
        np.random.default_rng([len(net.P), settings.seed]),
        settings.units - len(net.P),
    )
    P = generator.normal(0, settings.steepness / np.sqrt(len(centre)), (units, len(centre) + 1))
    P[:, -1] = generator.uniform(-1, 1, units) - P[:, :-1] @ centre
    return Network(np.vstack([net.P, P]), np.hstack([net.M, np.zeros((len(net.M), units))]), net.G)
