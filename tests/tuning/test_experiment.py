"""A user's own experiment gets what the built-in ones do."""

import pytest

import processes
import studies

pytestmark = pytest.mark.filterwarnings("ignore:.level. is flat")


def log(seed=0, samples=600):
    return processes.to_frame(processes.simulate("conic-tank", seed=seed, samples=samples))


def split(data, **options):
    return studies.split(data, inputs="inflow", outputs="level", **options)


@pytest.fixture
def runner():
    with studies.Runner(workers=1, progress=False) as runner:
        yield runner


def test_it_runs_compares_and_reports_on_its_own_splits(runner, tmp_path):
    experiment = studies.Experiment(
        "mine",
        "A tank",
        lambda seed: split(log(seed), unseen=0.25, selection=0.25),
        published={"ga": studies.Published({"level": 0.1})},
    )
    choices = studies.Choices(trials=6, sampler="ga")
    result = studies.run(experiment, choices=choices, runner=runner)
    assert result.predictions["row"].tolist() == list(range(451, 601))
    result.report(tmp_path / "mine.html")
    assert result.summary["study"] in (tmp_path / "mine.html").read_text("utf-8")
    methods = ["fixed", "linear", "mean", "polynomial", "fnn"]
    found = studies.compare(runner, experiment, methods=methods, seeds=1, choices=choices)
    assert found.standings("level")[-1].method == "mean"
    assert found.standing("ga", "level").published == 0.1


def test_its_reservoir_can_be_evolved(runner):
    experiment = studies.Experiment("mine", "A tank", lambda seed: split(log()))
    choices = studies.Choices(trials=4, coefficients=5, family="reservoir")
    result = studies.run(experiment, choices=choices, runner=runner)
    assert result.summary["evolution"]["coefficients"] == 5


@pytest.mark.parametrize("sampler", ["ga", "tpe"])
def test_the_other_samplers_begin_where_cmaes_does(runner, sampler):
    experiment = studies.Experiment("mine", "A tank", lambda seed: split(log()))

    def starts(name):
        choices = studies.Choices(sampler=name, family="reservoir")
        return experiment.protocol("tuned", choices)(
            runner, experiment, choices
        ).search.sampler.starts

    assert starts(sampler) == starts("cmaes") != []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: split(log(), unseen=1), "unseen must be a number from 0.01 to 0.9"),
        (lambda: split(log(), unseen=0.5, selection=0.5), "selection must be .* to 0.4"),
        (lambda: split(log(), test=log(1), unseen=0.3), "test or unseen, not both"),
        (lambda: studies.Experiment("a", "b", split(log())), "a function of the seed"),
        (lambda: studies.Experiment("a", "b", log).setup(0), "returned a DataFrame; give lambda"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("factor", [1e160, 1e-160])
@pytest.mark.parametrize("column", ["inflow", "level"])
def test_a_column_whose_squares_are_out_of_range_is_named(column, factor):
    table = log()
    table[column] *= factor
    with pytest.raises(ValueError, match=f"'{column}' reaches a size of .* change its unit"):
        studies.tune(table, inputs="inflow", outputs="level", workers=1)
