"""The Mackey-Glass task of the EvoESN paper, whose results are its Figure 1."""

from optuna.distributions import FloatDistribution

from esn_core import Settings
from studies._methods._experiment import Published
from studies._methods._space import Space
from studies._papers.evoesn._declaration import evolution_study
from studies._papers.evoesn._series import ChaoticSeries

_PAPER = {
    "n_units": 1000,
    "in_degree": 100,  # a density of 0.1
    "leak_rate": 1.0,
    "spectral_radius": 0.8,
    "feedback_scale": 1.0,
    "bias_scale": 0.2,
    "ridge": 1e-9,
    "noise": 1e-10,
    "refinements": 0,
    "smoothing": 1.0,
}
_START = {"leak_rate": 0.8, "spectral_radius": 0.9, "feedback_scale": 0.8, "bias_scale": 0.3}
_TUNED = Space(
    {
        "leak_rate": FloatDistribution(0.1, 1.0),
        "spectral_radius": FloatDistribution(0.3, 1.3),
        "feedback_scale": FloatDistribution(0.2, 5.0, log=True),
        "bias_scale": FloatDistribution(0.05, 2.0, log=True),
        "ridge": FloatDistribution(1e-26, 1e-6, log=True),
        "smoothing": FloatDistribution(1.0, 100.0, log=True),
    },
    {"n_units": 1200, "in_degree": 10, "noise": 0.0, "refinements": 0},
    [_START | {"ridge": 1e-19, "smoothing": 6.0}],
)
SERIES = ChaoticSeries(
    process="mackey-glass",
    train_rows=3000,
    centre=1.0,
    spread=1.0,
    structure=Settings(squash=True),  # so the series that is fed back is tanh(x − 1)
    coefficients=500,
    paper=Space({}, _PAPER),
    tuned=_TUNED,
    trials=(60, 140),
)

DECLARED = (
    evolution_study(
        "evo-mackey-glass",
        "Evolve a reservoir that forecasts the Mackey-Glass series",
        SERIES,
        {"fixed": Published({"x": -4.2})},
    ),
)
