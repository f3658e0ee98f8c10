"""An experiment of the EvoESN paper, with its protocols and what it is compared with."""

from collections.abc import Mapping
from functools import partial

from studies._methods._experiment import Experiment, Published

from ._forecasts import NRMSE84
from ._methods import Studies, declare
from ._series import ChaoticSeries

_PROTOCOLS = ("tuned", "paper")
_COMPARED = ("ga", "random", "scalar", "fixed", "refined")


def evolution_study(
    name: str, description: str, series: ChaoticSeries, published: Mapping[str, Published]
) -> Experiment:
    """Declare an experiment in which the samplers search chromosomes."""
    controls = {"scalar": Studies.scalar, "fixed": Studies.fixed, "refined": Studies.refined}
    return Experiment(
        name,
        description,
        series.task,
        protocols={one: partial(declare, Studies.evolved, series, one) for one in _PROTOCOLS},
        methods={
            one: {method: partial(declare, step, series, one) for method, step in controls.items()}
            for one in _PROTOCOLS
        },
        default_methods=dict.fromkeys(_PROTOCOLS, _COMPARED),
        published=published,
        metric=NRMSE84,
    )
