"""From model to deployment: the exports' error, size and speed, and `validate` and `update`.

    python benchmarks/deployment.py [exports] [validate] [update] [--models FOLDER] [--small MODEL]

Each plant of `drifts.py` is fitted once as built, and once with 25 % more gain. `--models` keeps
those fits for the next run. `--small` is a model file whose C is to be timed and sized. Times
are CPU time, so the fits use one worker.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from drifts import DRIFTING

import esn_core
import studies

LONG, LATER, SHORT, GAIN = 3000, 1000, 500, 0.25
TIMER = """
#include "unit/unit.h"
#include <stdio.h>
#include <time.h>
int main(void) {
    static unit_state state;
    static const unit_real rows[][UNIT_N_INPUTS] = {%s};
    unit_real y[UNIT_N_OUTPUTS];
    unit_init(&state);
    const clock_t began = clock();
    for (long t = 0; t < %d; t++)
        unit_step(&state, rows[t %% (sizeof rows / sizeof *rows)], NULL, y);
    printf("%%f", (double)(clock() - began) / CLOCKS_PER_SEC);
}
"""
CORTEX = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]


def fitted(folder: Path, name: str, change: float, options: dict) -> esn_core.Model:
    path, plant = folder / f"{name}-{change:g}.esn", DRIFTING[name]
    if not path.exists():
        log, began = plant.log(np.random.default_rng(0), LONG, change), time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            where = {"storage": f"{scratch}/a.db", "progress": False}
            model = studies.tune(log, inputs=plant.inputs, outputs="y", **where, **options).model
        replace(model, info={**model.info, "seconds": time.process_time() - began}).save(path)
    return esn_core.load(path)


def rmse(model: esn_core.Model, log: pd.DataFrame) -> float:
    return studies.validate(model, log, horizon=1).summary["errors"]["rmse"]["y"] or np.inf


def in_c(model: esn_core.Model, precision: str, folder: Path) -> dict:
    """The self-test's error, the CPU time of a step, and the bytes of code and constants."""

    def run(*command: object) -> str:
        return subprocess.check_output(list(map(str, command)), cwd=folder, text=True)

    def size(compiler: str, *flags: str) -> int:
        run(compiler, *flags, "-c", "unit/unit.c")
        return sum(map(int, run("size", "unit.o").split()[6:8]))

    esn_core.export(model, folder / "unit", to="c", precision=precision)
    rows = esn_core.made_up_inputs(model, 1000, 10, np.random.default_rng(0)).tolist()
    count = 10**9 // (model.n_weights + 500)
    table = ",".join("{" + ",".join(map(repr, row)) + "}" for row in rows)
    (folder / "timer.c").write_text(TIMER % (table, count))
    run("gcc", "-O2", "unit/unit.c", "timer.c", "-lm", "-o", "timer")
    run("gcc", "-O2", "unit/unit.c", "unit/unit_test.c", "-lm", "-o", "test")
    return {
        "error": float(run("./test").split()[5]),
        "µs a step": 1e6 * float(run("./timer")) / count,
        "bytes, gcc -O2": size("gcc", "-O2"),
        "bytes, Cortex-M4": size("arm-none-eabi-gcc", *CORTEX),
    }


def elsewhere(model: esn_core.Model, to: str, folder: Path) -> dict:
    """The largest difference from `predict` in spreads, and a row's time from Python."""
    import fmpy
    import onnxruntime

    inputs, path = esn_core.made_up_inputs(model, 5000, 10, np.random.default_rng(0)), folder / "u"
    esn_core.export(model, path := path.with_suffix(f".{to}"), to=to)
    names, times = model.column_names, np.arange(len(inputs)) * (model.info["sample_time"] or 1)
    if to == "onnx":
        onnxruntime.set_default_logger_severity(3)
        session, began = onnxruntime.InferenceSession(path), time.process_time()
        outputs = session.run(["outputs"], {"inputs": inputs})[0]
    else:
        signals, began = (
            np.rec.fromarrays([times, *inputs.T], names=["time", *names[0]]),
            time.process_time(),
        )
        result = fmpy.simulate_fmu(
            str(path), stop_time=times[-1], output_interval=times[1], input=signals
        )
        outputs = np.column_stack([result[name][1:] for name in names[1]])
    seconds, expected = time.process_time() - began, model.predict(inputs)[: len(outputs)]
    error = (np.abs(outputs - expected) / expected.std(axis=0)).max()
    return {"error": error, "µs a step": 1e6 * seconds / len(inputs)}


def exports(models: dict[str, esn_core.Model]) -> pd.DataFrame:
    rows = {}
    for name, model in models.items():
        with tempfile.TemporaryDirectory() as scratch:
            key, folder = f"{name}, {model.n_weights} weights", Path(scratch)
            rows |= {(key, f"c, {kind}"): in_c(model, kind, folder) for kind in ("double", "float")}
            rows |= {(key, to): elsewhere(model, to, folder) for to in ("fmu", "onnx")}
    return pd.DataFrame(rows).T


def validation(name: str, model: esn_core.Model, logs: int) -> dict:
    """A drift is a change of gain, sized for each log so that it triples that log's error."""
    plant, found = DRIFTING[name], []
    shapes = {"step": np.arange(LATER) >= LATER // 2, "ramp": np.linspace(0, 1, LATER), "all": 1.0}
    for seed in range(1, logs + 1):

        def log(change: object = 0.0, seed: int = seed, **span: tuple) -> pd.DataFrame:
            return plant.log(np.random.default_rng(seed), LATER, change, **span)

        same = studies.validate(model, log(), horizon=1).summary
        row, usual = {"unchanged fails": not same["holds"]}, same["errors"]["rmse"]["y"]
        for kind, shape in shapes.items():
            size = 0.05 * (-1) ** seed
            for _ in range(3):
                size *= np.sqrt(8 / max((rmse(model, log(size * shape)) / usual) ** 2 - 1, 0.1))
            finding = studies.validate(model, log(size * shape), horizon=1).summary["outputs"]["y"]
            row[f"{kind} fails"] = not finding["holds"]
            if kind == "step" and not finding["holds"]:
                row["onset within 50 rows"] = abs(finding["since_row"] - LATER // 2) <= 50
                row["blames the plant"] = finding["cause"] == "changed plant"
        wide = studies.validate(model, log(span=(-1, 1.8)), horizon=1).summary["outputs"]["y"]
        if not wide["holds"]:
            row["blames new inputs"] = wide["cause"] == "new inputs"
        found.append(row)
    return pd.DataFrame(found).astype(float).mean().to_dict()


def updating(name: str, old: esn_core.Model, fresh: esn_core.Model, seeds: int) -> dict:
    """Errors over the whole range, as multiples of the fresh fit's; unchanged, of the old one's."""
    plant, found = DRIFTING[name], []
    changed, same = (plant.log(np.random.default_rng(99), LONG, change) for change in (GAIN, 0.0))
    best, once = rmse(fresh, changed), rmse(old, same)
    for seed in range(1, seeds + 1):
        rng, began = np.random.default_rng(seed), time.process_time()
        new = studies.update(old, plant.log(rng, SHORT, GAIN)).model
        seconds = time.process_time() - began
        narrow = studies.update(old, plant.log(rng, SHORT, GAIN, (0.2, 0.8))).model
        needless = studies.update(old, plant.log(rng, SHORT, 0.0, (0.2, 0.8))).model
        errors = studies.validate(new, changed, horizon=1).summary["errors"]
        found.append(
            {
                "old": rmse(old, changed) / best,
                "updated": errors["rmse"]["y"] / best,
                "coverage": errors["coverage"]["y"],
                "on narrow rows": rmse(narrow, changed) / best,
                "unchanged, narrow": rmse(needless, same) / once,
                "seconds": seconds,
                "share of a fit": seconds / fresh.info["seconds"],
            }
        )
    return {
        k: f"{v.median():.2f} ({v.min():.2f}-{v.max():.2f})" for k, v in pd.DataFrame(found).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["exports", "validate", "update"])
    parser.add_argument("--plants", nargs="+", default=list(DRIFTING), choices=list(DRIFTING))
    parser.add_argument("--models", type=Path, help="a folder that keeps the fits")
    parser.add_argument("--small", type=Path, help="a further model file for the exports")
    for name, default in {"logs": 40, "seeds": 5, "trials": None}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    options, names = {"trials": given.trials, "workers": 1}, given.plants
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.models or Path(scratch)).mkdir(exist_ok=True)
        models = {name: fitted(folder, name, 0.0, options) for name in names}
        if "exports" in given.parts:
            small = {given.small.stem: esn_core.load(given.small)} if given.small else {}
            print(exports(small | models).to_string(float_format="{:.4g}".format, na_rep=""))
        if "validate" in given.parts:
            rates = pd.DataFrame({n: validation(n, models[n], given.logs) for n in names}).T
            rates.loc["all"] = rates.mean()
            print(rates.to_string(float_format="{:.0%}".format))
        if "update" in given.parts:
            fresh = {name: fitted(folder, name, GAIN, options) for name in names}
            found = {name: updating(name, models[name], fresh[name], given.seeds) for name in names}
            print(pd.DataFrame(found).T.to_string())


if __name__ == "__main__":
    main()
