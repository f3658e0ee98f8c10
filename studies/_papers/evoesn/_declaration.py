"""An experiment of the EvoESN paper, with its protocols and what it is compared with."""

from collections.abc import Mapping

from studies._methods._experiment import Experiment, Published

from ._case import Case
from ._forecasts import NRMSE84
from ._methods import Studies

_COMPARED = ("ga", "random", "scalar", "fixed", "refined")


def evolution_study(
    name: str, description: str, case: Case, published: Mapping[str, Published]
) -> Experiment:
    """Declare an experiment in which the samplers search chromosomes."""
    by_protocol = {protocol: Studies(case, protocol) for protocol in ("tuned", "paper")}
    return Experiment(
        name,
        description,
        case.task,
        protocols={protocol: one.evolved for protocol, one in by_protocol.items()},
        methods={
            protocol: {"scalar": one.scalar, "fixed": one.fixed, "refined": one.refined}
            for protocol, one in by_protocol.items()
        },
        default_methods=dict.fromkeys(by_protocol, _COMPARED),
        published=published,
        metric=NRMSE84,
    )
