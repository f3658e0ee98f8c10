"""The Lorenz task of the EvoESN paper, whose results are its Table 1."""

from optuna.distributions import FloatDistribution

from esn_core import Settings
from studies._methods._experiment import Published
from studies._methods._space import Space
from studies._papers.evoesn._declaration import evolution_study
from studies._papers.evoesn._series import ChaoticSeries

_PAPER = {
    "n_units": 500,
    "in_degree": 100,  # a density of 0.2
    "leak_rate": 1.0,
    "spectral_radius": 0.97,
    "feedback_scale": 4.0,
    "bias_scale": 0.02,
    "ridge": 1e-6,
    "noise": 1e-7,
    "refinements": 0,
}
# The system is the same for x and −x, and so is a network without a bias.
_TUNED = Space(
    {
        "leak_rate": FloatDistribution(0.1, 1.0),
        "spectral_radius": FloatDistribution(0.3, 1.3),
        "feedback_scale": FloatDistribution(1.0, 40.0, log=True),
        "ridge": FloatDistribution(1e-26, 1e-6, log=True),
    },
    {"n_units": 500, "in_degree": 10, "bias_scale": 0.0, "noise": 0.0, "refinements": 0},
    [{"leak_rate": 0.6, "spectral_radius": 0.6, "feedback_scale": 9.0, "ridge": 1e-24}],
)
SERIES = ChaoticSeries(
    process="lorenz",
    train_rows=6000,
    centre=0.0,
    spread=100.0,
    structure=Settings(),
    coefficients=150,
    paper=Space({}, _PAPER),
    tuned=_TUNED,
    trials=(80, 160),
)

DECLARED = (
    evolution_study(
        "evo-lorenz",
        "Evolve a reservoir that forecasts the x coordinate of the Lorenz system",
        SERIES,
        {"ga": Published({"x": -4.1379})},
    ),
)
