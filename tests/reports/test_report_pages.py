from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution
from reports.browsing import collisions, open_page, set_width, text_of

import esn_core
import studies
from studies._cli import main
from studies._papers import _reproduce
from studies._papers._step import Step
from studies._reports._figures import convergence
from studies._reports._section import Section

PAGE = Path("report.html")


def report(subject, database="optuna.db"):
    assert main(["report", subject, "--storage", database]) == 0
    return PAGE.read_text(encoding="utf-8").partition("<script>")[0]


def toy(runner, score=lambda _, params: params["x"]):
    space = {"x": FloatDistribution(0, 1)}
    return runner.run(studies.Search("toy", space=space, score=score, trials=20))


def test_a_study_opens_with_its_verdict_and_ends_with_its_origin(browser, tank, database):
    report(tank.summary["study"][:-4], database)
    assert open_page(browser, PAGE) == len(tank.figures) >= 7
    first, *_, last = (part.text for part in browser.find_elements("css selector", "section"))
    assert tank.summary["verdict"][0] in first
    for errors in (tank.summary["unseen"], *tank.summary["baselines"].values()):
        assert f"{errors['rmse']['level']:.4g}" in first
    assert f"numpy {np.__version__}" in last


def test_names_stay_text_in_tables_and_figures(browser, batches):
    batches.report(PAGE)
    open_page(browser, PAGE)
    assert browser.title == batches.summary["study"]
    assert not browser.find_elements(
        "css selector", "section img, section b, section i, section a[href]"
    )
    figures = browser.find_elements("css selector", ".figure")
    drawn = "".join("".join(one.get_attribute("textContent") for one in figures).split())
    for name in (*batches.summary["inputs"], *batches.summary["outputs"], "<i>11"):
        assert name in text_of(browser)
        assert "".join(name.split()) in drawn  # lines are broken at spaces


@pytest.mark.parametrize("subject", ["boiler", "batches", "comparison"])
def test_no_text_is_overprinted_on_a_phone_a_tablet_or_a_desk(browser, database, request, subject):
    found = request.getfixturevalue(subject)
    report(found.name if subject == "comparison" else found.summary["study"], database)
    try:
        set_width(browser, 390)
        open_page(browser, PAGE)
        for width in (390, 768, 1280):
            set_width(browser, width)
            assert collisions(browser) == [], width
    finally:
        set_width(browser, 0)


def test_a_report_names_its_file_its_members_and_what_its_numbers_mean(boiler, database, capsys):
    page, summary = report(boiler.summary["study"], database), boiler.summary
    source, description = str(Path("boiler", "train.csv")), boiler.model.describe()
    assert f"{source}: {summary['study']}</h1>" in page
    assert "<th>trusted</th>" in page
    assert "RMSE of predicting the mean" in page
    assert f"The model is {summary['made_of']}." in page
    assert f"input_weight_2 ({summary['inputs'][1]})" in page
    assert "time constant (min)" in page
    assert "moved together" in page
    assert description.table(summary["outputs"][3])[1][1] in page
    assert main(["list", "--storage", database]) == 0
    assert source in capsys.readouterr().out


def test_each_familys_search_is_shown(tank, database):
    page = report(tank.summary["study"], database)
    assert "<h2>Search: the reservoir family" in page
    assert "<h2>Search: the trained family" in page
    assert "trained history" in tank.figures


def test_a_series_and_a_diverged_run_are_drawn(browser, series):
    series.report(PAGE)
    assert open_page(browser, PAGE) >= 4
    lost = {key: series.predictions[key] * np.nan for key in ("predicted", "low", "high")}
    studies.Result(series.summary, {**series.predictions, **lost}, series.storage).report(PAGE)
    open_page(browser, PAGE)
    assert "the run diverged" in text_of(browser)


def test_a_comparison_shows_each_method(browser, comparison, database):
    report(comparison.name, database)
    assert open_page(browser, PAGE) == 4
    text = text_of(browser)
    assert comparison.verdict[0] in text
    assert "2 seeds are too few" in text
    assert "Only cmaes started from" in text
    for standing in comparison.standings("level"):
        assert f"{standing.method}\t{standing.median:.4g}" in text


def test_a_baseline_has_predictions_but_no_model(comparison, database):
    page = report(comparison.studies["mean"][0], database)
    assert "<h2>Predictions" in page
    assert "<h2>Model" not in page


def test_a_model_file_is_reported_with_its_study_or_alone(tank, database):
    tank.model.save("tank.esn")
    assert "<h2>Search" in report("tank.esn", database)
    alone = report("tank.esn")
    assert f"{tank.summary['unseen']['rmse']['level']:.4g}" in alone
    assert "after a step" in alone
    assert "not in optuna.db" in alone
    assert not Path("optuna.db").exists()


def test_a_model_from_the_estimator_has_no_unseen_error():
    inputs = np.random.default_rng(0).random((200, 2))
    esn_core.ESN(n_units=10, washout=5).fit(inputs, inputs.sum(axis=1)).save("plain.esn")
    page = report("plain.esn")
    assert "no unseen error" in page
    assert "input 2" in page


def test_a_study_without_a_result_shows_its_search():
    with studies.Runner(workers=1, progress=False) as runner:
        toy(runner)
    page = report("toy")
    assert "has no result" in page
    assert "Best score by evaluation" in page


def test_a_result_outlives_its_deleted_study():
    with studies.Runner(workers=1, progress=False) as runner:
        result = studies.run("conic-tank", choices=studies.Choices(trials=1), runner=runner)
    result.model.save("tank.esn")
    optuna.delete_study(study_name=result.summary["study"], storage=result.storage.optuna_storage)
    assert "<h2>Predictions" in report("tank.esn")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "no study or comparison"),
        (["conic-tank"], "names begin with 'conic-tank'"),
        (["notes.txt"], "notes.txt"),
        (["notes.txt", "--out", "notes.txt"], "would overwrite"),
        (["conic-tank", "--out", "absent/a.html"], "does not exist"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_lost(
    comparison, database, capsys, arguments, message
):
    Path("notes.txt").write_text("mine")
    assert main(["report", *arguments, "--storage", database]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.fixture
def small_steps(monkeypatch):
    """Two steps; the second is interrupted the first time."""
    interruptions = [KeyboardInterrupt()]

    def first(runner):
        table = pd.DataFrame({"method": ["=cmaes"], "best": [(outcome := toy(runner)).best.value]})
        return Section("One", ["Text"], {"Table 1: MSE": table}, [convergence({"toy": [outcome]})])

    def second(runner):
        if interruptions:
            raise interruptions.pop()
        table = pd.DataFrame({"paper": [0.5]}, pd.Index(["C = 50"], name="genes"))
        return Section("Two", tables={"Table 1 (MSE)": table})

    steps = [Step("One", 60, first), Step("Two", 30, second)]
    monkeypatch.setattr(_reproduce, "all_steps", lambda quick: steps)


def test_a_reproduction_resumes_and_writes_its_page_and_tables(browser, small_steps, capsys):
    command, page = (
        ["reproduce", "--quick", "--out", "a/b", "--workers", "1"],
        Path("a/b/index.html"),
    )
    assert main(command) == 130
    assert "[1/2] One (about 0:01:30 left)" in capsys.readouterr().err
    assert "carries on with: Two" in page.read_text(encoding="utf-8")
    [before] = studies.Storage().studies()

    assert main(command) == 0
    assert studies.Storage().studies()[0].trials == before.trials
    assert open_page(browser, page) == 1
    assert "budgets are reduced" in text_of(browser)
    assert "Unfinished" not in text_of(browser)
    assert Path("a/b/table-1-mse.csv").read_text().split() == [
        "method,best",
        f"'=cmaes,{before.best}",
    ]
    assert Path("a/b/table-1-mse-2.csv").read_text().splitlines() == ["genes,paper", "C = 50,0.5"]


def test_a_reproduction_refuses_a_file_as_its_folder(capsys):
    Path("taken").write_text("mine")
    assert main(["reproduce", "--out", "taken"]) == 2
    assert "is a file" in capsys.readouterr().err
