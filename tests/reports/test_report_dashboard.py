import http.client
import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import optuna_dashboard
import pytest
from optuna_dashboard._custom_plot_data import get_plotly_graph_objects
from reports.browsing import console_errors, drawn, text_of, wait_for

import studies
from studies._cli import main
from studies._reports._dashboard import PORT, compare_link, explain


@pytest.fixture(scope="module")
def address(database, batches, comparison):
    """Of a running `esn dashboard`."""
    command = [sys.executable, "-m", "studies", "dashboard", "--port", "0", "--storage", database]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/dashboard", server.stdout.readline())[0]
        finally:
            server.terminate()


def test_the_study_page_shows_the_prediction_and_the_note(browser, address, batches):
    page = f"{address}/studies/{batches.storage.find(batches.summary['study']).id}"
    console_errors(browser)
    browser.get(page)
    wait_for(browser, lambda: drawn(browser) >= 4 and "Unseen free run" in text_of(browser))
    assert "log10 relative MSE" in text_of(browser)
    assert "unseen RMSE of lab" in text_of(browser)
    assert f"lab: {'trusted' if batches.summary['trusted']['lab'] else 'not trusted'}" in text_of(
        browser
    )
    wait_for(browser, lambda: "Error against size" in text_of(browser))
    browser.get(f"{page}/note")
    wait_for(browser, lambda: batches.summary["verdict"][0] in text_of(browser))
    assert batches.summary["inputs"][0] in text_of(browser)
    assert not browser.find_elements("css selector", "a[href*='plant'], a[href='b'], img[src='x']")
    assert console_errors(browser) == []


def test_the_report_agrees_with_the_dashboard_on_the_best_trial_and_parameter(address, tank):
    def fetch(part):
        study = tank.storage.find(tank.summary["study"]).id
        with urlopen(address.replace("/dashboard", f"/api/studies/{study}{part}")) as answer:
            return json.load(answer)

    tank.report("report.html")
    number = fetch("")["best_trials"][0]["number"]
    assert f"in trial {number} (from 0" in Path("report.html").read_text("utf-8")
    [bars], [theirs] = (
        tank.figures["importances"].data,
        fetch("/param_importances")["param_importances"],
    )
    expected = {one["name"]: one["importance"] for one in theirs}
    assert dict(zip(bars.y, bars.x, strict=True)) == pytest.approx(expected)


def test_the_link_overlays_a_comparisons_studies(browser, address, comparison, database):
    names = [*comparison.studies["cmaes"], *comparison.studies["random"]]
    link = compare_link(studies.Storage(database), names)
    console_errors(browser)
    browser.get(link.replace(f"http://127.0.0.1:{PORT}/dashboard", address))
    wait_for(browser, lambda: all(f"Best Value of {name}" in text_of(browser) for name in names))
    wait_for(browser, lambda: drawn(browser) == 2)
    assert console_errors(browser) == []


def test_the_link_leaves_out_scores_of_another_kind():
    with studies.Runner(workers=1, progress=False) as runner:
        names = [
            runner.run(
                studies.Search(name, space={}, score=lambda *_: 0, trials=1, metric=metric)
            ).name
            for name, metric in {"a": "MSE", "b": "log10 MSE", "c": "MSE"}.items()
        ]
        assert compare_link(runner.storage, names).endswith("?ids=1,3")


@pytest.mark.parametrize(("name", "status"), [("localhost", 200), ("plant.invalid", 403)])
def test_only_local_names_are_answered(address, name, status):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)
    connection.request("GET", "/api/studies", headers={"Host": name})
    assert connection.getresponse().status == status
    connection.close()


def test_a_new_result_replaces_ours_and_keeps_what_the_user_wrote(series):
    study, ours = series.study, optuna_dashboard.get_note(series.study)
    assert series.summary["verdict"][0] in ours
    optuna_dashboard.save_note(study, f"Before.\n\n{ours}" + "After. " * 500)
    fewer = {key: values[:10] for key, values in series.predictions.items()}
    explain(
        studies.Result({**series.summary, "verdict": ["Changed."]}, fewer, series.storage).stored
    )
    changed = ours.replace(series.summary["verdict"][0], "Changed.")
    assert optuna_dashboard.get_note(study) == f"Before.\n\n{changed}" + "After. " * 500
    attrs = series.storage.optuna_storage.get_study_system_attrs(study._study_id)
    figure = get_plotly_graph_objects(attrs)["prediction"]
    assert len(json.loads(figure)["data"][-1]["y"]) == 10


def test_the_figures_fit_the_dashboards_cards(batches):
    attrs = batches.storage.optuna_storage.get_study_system_attrs(batches.study._study_id)
    figures = map(json.loads, get_plotly_graph_objects(attrs).values())
    assert [figure["layout"]["height"] <= 450 for figure in figures] == [True, True]


def test_a_run_loads_neither_plotly_nor_the_dashboard():
    code = (
        "import sys; from studies._cli import main;"
        "assert main(['run', 'conic-tank', '--trials', '1', '--workers', '1']) == 0;"
        "assert not {'plotly', 'optuna_dashboard'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_busy_port_is_explained(tank, database, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            main(["dashboard", "--port", str(taken.getsockname()[1]), "--storage", database]) == 2
        )
    assert "is in use" in capsys.readouterr().err


def test_a_missing_database_is_explained_and_not_created(tmp_path, capsys):
    assert main(["dashboard", "--port", "0"]) == 2
    assert "There are no studies in" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
