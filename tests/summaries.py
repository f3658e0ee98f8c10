"""Summaries made by hand."""

from studies._evaluation._metrics import Errors
from studies._results._summary import Summary


def errors(rmse=1.0, **more):
    """Errors of the one output, y."""
    plain = {"mse": {"y": rmse**2}, "rmse": {"y": rmse}, "nrmse": {"y": rmse}, "points": {"y": 9}}
    return Errors(**plain | more)


def summary(**fields):
    plain = dict.fromkeys(("study", "experiment", "protocol", "command"), "")
    plain |= dict.fromkeys(("trials", "seed", "horizon", "runs", "evaluations"), 1)
    plain |= dict.fromkeys(("seconds", "work_seconds", "best_score"), 1.0)
    plain |= {key: {} for key in ("best_params", "units", "baselines", "versions", "splits")}
    plain |= {key: [] for key in ("unlearnable", "verdict", "inputs", "notes")}
    plain |= {"method": "cmaes", "outputs": ["y"], "unseen": errors(), "time_column": None}
    plain |= {"complete": True, "diverged": False, "batch_process": False}
    return Summary(**plain | fields)
