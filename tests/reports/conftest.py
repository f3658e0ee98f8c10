import numpy as np
import pandas as pd
import pytest
from reports.browsing import start_browser
from scipy import signal

import processes
import studies

ODD_NAMES = {
    "feed": "</script><img src=x onerror=document.title='run'>",
    "mass": "<b>mass</b> $x$ [a](b) www.plant.invalid",
}


def _tune(database, data, **options):
    small = {"trials": 40, "set": {"n_units": 20}, "workers": 1, "progress": False}
    return studies.tune(data, storage=database, **small | options)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return str(tmp_path_factory.mktemp("reports") / "studies.db")


@pytest.fixture(scope="session")
def tank(database):
    log = processes.to_frame(processes.simulate("conic-tank", samples=600))[50:]  # past the rest
    return _tune(database, log, inputs="inflow", outputs="level", trials=160)  # two generations


@pytest.fixture(scope="session")
def series(database):
    """Scored from many starts, whose runs overlap."""
    log = processes.to_frame(processes.simulate("mackey-glass", samples=800))
    return _tune(database, log, outputs="x", horizon=40, trials=10)


@pytest.fixture(scope="session")
def batches(database):
    """Dated batches, with odd names, a sparse output, and inputs that teach nothing."""
    rng, rows, lots = np.random.default_rng(0), np.arange(60), []
    for lot in range(12):
        feed = np.repeat(rng.uniform(0, 2, 6), 10)
        mass = np.cumsum(0.1 * feed) + rng.normal(0, 0.02, 60)
        columns = {
            "lot": f"<i>{lot}",
            "when": pd.date_range(f"2024-01-{lot + 1:02}", periods=60, freq="20min"),
            "feed": feed,
            "ramp": rows / 60,
            "still": 3.0,
            "mass": mass,
            "lab": np.where(rows % 6, np.nan, np.tanh(mass / 4)),
        }
        lots.append(pd.DataFrame(columns).rename(columns=ODD_NAMES))
    names = {"inputs": [ODD_NAMES["feed"], "ramp", "still"], "outputs": [ODD_NAMES["mass"], "lab"]}
    with pytest.warns(UserWarning, match="cannot"):
        return _tune(database, pd.concat(lots), batch="lot", time="when", trials=10, **names)


@pytest.fixture(scope="session")
def boiler(database, tmp_path_factory):
    """A file with a time in minutes, four outputs, and a historian's long tags."""
    rng, rows = np.random.default_rng(0), 700
    inputs = [f"PLANT2.BOILER_HOUSE.UNIT_{k}.FIC{k}04_FEEDWATER_FLOW.PV" for k in range(4)]
    outputs = [f"PLANT2.BOILER_HOUSE.DRUM_{k}.TI{k}11_STEAM_TEMPERATURE.PV" for k in range(4)]
    u = np.repeat(rng.uniform(-1, 1, (rows, 4)), 12, axis=0)[:rows]
    u[:, 3] = u[:, 2] + rng.normal(0, 0.05, rows)
    y = signal.lfilter([0.2], [1, -0.8], u @ rng.uniform(0.5, 2, (4, 4)), axis=0)
    log = pd.DataFrame(
        np.hstack([u, 400 + y + rng.normal(0, 0.02, y.shape)]), None, inputs + outputs
    )
    path = tmp_path_factory.mktemp("boiler", numbered=False) / "train.csv"
    log.assign(**{"time (min)": 5.0 * np.arange(rows)}).to_csv(path, index=False)
    columns = {"inputs": inputs, "outputs": outputs, "time": "time (min)"}
    return _tune(database, path, family="reservoir,linear", trials=20, **columns)


@pytest.fixture(scope="session")
def comparison(database):
    choices = studies.Choices(trials=12, set={"n_units": 20})
    with studies.Runner(database, workers=1, progress=False) as runner:
        methods = ["cmaes", "random", "mean"]
        return studies.compare(runner, "conic-tank", methods=methods, seeds=2, choices=choices)
