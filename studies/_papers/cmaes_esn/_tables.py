"""The CMA-ES-ESN paper's tables, with our two protocols beside its figures."""

from collections.abc import Mapping, Sequence

import pandas as pd

from studies._results._comparison import Comparison, Standing

LABELS = {
    "cmaes": "CMA-ES",
    "ga": "GA",
    "random": "Random draws",
    "fixed": "Unoptimised ESN",
    "drawn": "Unoptimised ESN 2",
    "lstm": "LSTM",
    "fnn": "FNN",
    "polynomial": "Polynomial NARX",
    "linear": "Linear ARX",
    "mean": "Mean",
}
_RIVALS = ("lstm", "fnn", "polynomial", "linear", "mean")
HELD_OUT = "paper with fitness=selection"
ByProtocol = Mapping[str, Comparison]  # by "paper", HELD_OUT and "tuned"


def tables(compared: ByProtocol) -> dict[str, pd.DataFrame]:
    """An experiment's tables by caption, numbered as in the paper."""
    name = compared["tuned"].experiment
    if name == "penicillin":
        plain, optimised = ("fixed", *_RIVALS), ("cmaes", "ga", "fixed")
        return {
            "Table 4: penicillin, unseen MSE without optimisation": _errors(compared, plain),
            "Table 6: penicillin, unseen MSE": _errors(compared, (*optimised, "drawn", "mean")),
            "Table 7: penicillin, cost": _costs(compared),
        }
    start = {"mackey-glass": "Table 2: ", "conic-tank": "Table 3: "}.get(name, "") + name
    return {
        f"{start}, unseen MSE": _errors(compared, list(LABELS)),
        f"{start}, cost": _costs(compared),
    }


def _standings(compared: ByProtocol, method: str, output: str) -> dict[str, Standing]:
    return {
        key: one.standing(method, output)
        for key, one in compared.items()
        if method in one.methods and (key != HELD_OUT or method in ("cmaes", "ga"))
    }


def _errors(compared: ByProtocol, methods: Sequence[str]) -> pd.DataFrame:
    rows, outputs = [], compared["tuned"].outputs
    for output in outputs:
        for method in methods:
            row: dict[str, object] = {"output": output} if len(outputs) > 1 else {}
            for protocol, one in _standings(compared, method, output).items():
                row |= {"method": LABELS[method], "published": one.published, protocol: one.median}
                if len(compared[protocol].methods[method]) > 1:
                    row[f"{protocol} range"] = f"{one.low:.2g} to {one.high:.2g}"
            if "method" in row:
                rows.append(row)
    ranges = [f"{protocol} range" for protocol in compared]
    return _frame(rows, ["output", "method", "published", *compared, *ranges])


def _costs(compared: ByProtocol) -> pd.DataFrame:
    rows = []
    for method in ("cmaes", "ga", "random", "lstm", "fnn"):
        row: dict[str, object] = {}
        for protocol, one in _standings(compared, method, compared["tuned"].outputs[0]).items():
            row |= {"method": LABELS[method], "published seconds": one.published_seconds}
            row[f"{protocol} seconds"] = round(one.seconds, 1)
            row[f"{protocol} evaluations"] = round(one.evaluations)
        if row:
            rows.append(row)
    ours = [f"{protocol} {unit}" for unit in ("seconds", "evaluations") for protocol in compared]
    return _frame(rows, ["method", "published seconds", *ours])


def _frame(rows: Sequence[Mapping[str, object]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows).reindex(columns=columns).dropna(axis=1, how="all")
