import json

import numpy as np
import pytest
from core.test_kernels import SETTINGS, plant, train
from dynamics.known import average, filtered, lag, oscillator
from optuna.distributions import CategoricalDistribution, FloatDistribution

import esn_core
import studies
from studies._reports import _figures
from studies._reports._dynamics import dynamics
from studies._reports._plot import Plot, peaks
from studies._reports._prediction_plot import prediction_plots, separate_runs
from studies._reports._residuals import lagged_correlation
from studies._reports._responses import responses
from studies._reports._search_figures import importance_shares, search_figures, trials_frame


def traces(figure, name):
    return [trace for trace in figure.data if trace.name == name]


def search(score, **options):
    space = {"x": FloatDistribution(0, 1), "rate": FloatDistribution(1e-4, 1, log=True)}
    declared = studies.Search("toy", **{"space": space, "score": score, "trials": 60} | options)
    with studies.Runner(workers=1, progress=False) as runner:
        return runner.run(declared)


@pytest.mark.parametrize("seed", range(10))
def test_thinning_keeps_the_ends_and_lone_spikes(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=rng.integers(5000, 50_000))
    values[rng.random(len(values)) < 0.3] = np.nan
    spikes = np.arange(7, len(values), 997)
    values[spikes] = rng.choice([-50, 50], len(spikes))
    kept = peaks(values, 500)
    assert len(kept) <= 502
    assert {0, len(values) - 1, *spikes} <= set(kept)


def test_small_changes_on_a_large_offset_survive_rounding():
    plot, y = Plot("", ["y"], "x"), 1e9 + np.array([0.001, 0.002, np.inf, 0.004])
    plot.line(0, "y", np.arange(4), y, "#000000")
    assert json.loads(plot.to_json(600))["data"][0]["y"] == [y[0], y[1], None, y[3]]


def test_the_prediction_figure_shows_the_stored_values(tank):
    figure, stored = tank.figures["prediction"], tank.predictions
    for name in ("measured", "predicted"):
        [line] = traces(figure, name)
        assert list(line.x) == stored["row"].tolist()
        np.testing.assert_allclose(line.y, stored[name][:, 0], rtol=1e-5)
    error, inflow = traces(figure, "")
    np.testing.assert_allclose(error.y, (stored["predicted"] - stored["measured"])[:, 0], rtol=1e-5)
    np.testing.assert_allclose(inflow.y, stored["inputs"][:, 0], rtol=1e-5)
    band = traces(figure, "90 % interval")[0]
    np.testing.assert_allclose(band.y, [*stored["high"][:, 0], *stored["low"][::-1, 0]], rtol=1e-5)


def test_a_long_series_is_thinned_with_its_peak_and_has_a_close_up(tank):
    rows = np.arange(50_000)
    long = {key: values[rows % len(values)] for key, values in tank.predictions.items()}
    long |= {"row": rows + 1, "step": rows + 1}
    long["measured"][31_415] = 99
    figures = studies.Result(tank.summary, long, tank.storage).figures
    [whole], [close] = (traces(figures[name], "measured") for name in ("prediction", "close-up"))
    assert len(whole.y) < 5000
    assert whole.y[whole.x.index(31_416)] == 99
    assert close.x == tuple(range(1, 501))


def test_overlapping_runs_are_drawn_apart(series):
    rows = series.predictions["row"]
    kept = rows[separate_runs(series.predictions)]
    assert len(set(rows)) < len(rows)
    assert (np.diff(kept) > 0).all()
    assert len(kept) > 0.7 * len(set(rows))


def test_error_by_horizon_is_the_rmse_of_each_step(series):
    stored = series.predictions
    errors = (stored["predicted"] - stored["measured"])[:, 0]
    expected = [np.sqrt(np.mean(errors[stored["step"] == step] ** 2)) for step in range(1, 41)]
    np.testing.assert_allclose(traces(series.figures["horizon"], "predicted")[0].y, expected, 1e-5)


def test_every_laboratory_value_is_a_marker_at_its_date(batches):
    [dots] = traces(batches.figures["prediction"], "measured (samples)")
    known = ~np.isnan(batches.predictions["measured"][:, 1])
    assert (np.array(dots.x, "datetime64") == batches.predictions["time"][known]).all()


def test_batches_far_apart_in_time_are_drawn_side_by_side(batches):
    stored = dict(batches.predictions)
    stored["time"] = stored["time"] + stored["run"] * np.timedelta64(90, "D")
    [line] = traces(
        prediction_plots(batches.stored.summary, stored)["prediction"].figure(), "measured"
    )
    assert [x for x in line.x if x is not None] == list(range(1, len(stored["row"]) + 1))


def test_correlation_finds_a_delay_and_an_autoregression_through_gaps():
    rng = np.random.default_rng(0)
    noise, series = rng.normal(size=20_000), np.zeros(20_000)
    for row in range(3, len(series)):
        series[row] = 0.8 * series[row - 1] + noise[row - 3]
    series[rng.random(len(series)) < 0.3] = np.nan
    columns = np.column_stack([series, noise, np.full(len(series), 0.1)])
    found = lagged_correlation(series, columns, np.zeros(len(series)), 5)
    np.testing.assert_allclose(found[:, 0], 0.8 ** np.arange(6), atol=0.04)
    np.testing.assert_allclose(found[:, 1], [0, 0, 0, 0.6, 0.48, 0.384], atol=0.04)
    assert np.isnan(found[:, 2]).all()
    assert np.isnan(lagged_correlation(series, columns, np.arange(len(series)) // 3, 5)[3:]).all()


def first_order_model(inputs):
    outputs = np.zeros(len(inputs))
    for row in range(1, len(inputs)):
        outputs[row] = 0.9 * outputs[row - 1] + 0.2 * inputs[row]
    esn_core.ESN(n_units=0, ridge=1e-10, washout=5).fit(inputs, outputs).save("lag.esn")
    return esn_core.load("lag.esn")


def test_a_first_order_lag_has_its_closed_form_step_response():
    [pair] = responses(first_order_model(np.repeat(np.random.default_rng(0).random(20), 50)))
    assert pair[0].size > 0 > pair[1].size
    for step in pair:
        expected = 2 * step.size * (1 - 0.9 ** np.arange(1, len(step.change) + 1))
        np.testing.assert_allclose(step.change[:, 0], expected, atol=1e-3)
        assert step.supported.tolist() == [len(step.change)]


def test_a_response_is_unsupported_once_it_leaves_the_training_range():
    model = first_order_model(np.resize([1.0, -1, -1, 1, 1, -1], 600))  # too quick to settle
    [(up, _)] = responses(model)
    assert 0 < up.supported[0] < 10


def test_an_integrators_drift_does_not_count_against_its_steps():
    level = average(filtered([0.1], [1, -1], integrates=[1]), operating_point=[0.5])
    [(up, _)] = responses(level, rows=50)
    assert up.supported.tolist() == [50]


def test_inputs_that_teach_nothing_have_no_supported_response(batches):
    figure = batches.figures[f"steps: {batches.summary['outputs'][0]}"]
    assert {trace.xaxis for trace in traces(figure, "step down")} == {"x"}
    up, down = (traces(figure, f"step {way}, unsupported") for way in ("up", "down"))
    assert {"x2", "x3"} <= {trace.xaxis for trace in up}
    assert up[0].line.dash == down[0].line.dash == "dot"
    assert up[0].line.color != down[0].line.color


def test_steps_are_drawn_against_the_logs_time(boiler):
    figure = boiler.figures[f"steps: {boiler.summary['outputs'][0]}"]
    assert traces(figure, "step up")[0].x[:3] == (0, 5, 10)
    assert figure.layout.xaxis4.title.text == "time after the step (min)"
    assert {trace.xaxis for trace in traces(figure, "step up")} == {"x", "x2"}  # not the twins


def test_a_lag_with_dead_time_has_its_closed_form_curve_and_bode_plot():
    figures = dynamics(average(lag(2, 10, dead_time=30), sample_time=0.5), None)[1]
    [curve] = traces(figures["steady: y"], "unsupported")
    np.testing.assert_allclose(curve.y, 2 * np.array(curve.x), atol=1e-4)
    gain, phase = traces(figures["frequency: y"], "u")
    angles, pole = 0.5 * np.array(gain.x), np.exp(-0.1)
    expected = 2 * (1 - pole) / (1 - pole * np.exp(-1j * angles))
    np.testing.assert_allclose(gain.y, np.abs(expected), rtol=1e-3)
    degrees = np.degrees(np.angle(expected) - 30 * angles)
    np.testing.assert_allclose(
        np.array(phase.y, float), np.where(degrees < -540, np.nan, degrees), atol=0.1
    )


def test_a_model_without_a_rest_or_a_general_form_still_has_its_steps():
    training, data = train(SETTINGS[2], plant(100))
    squashed = esn_core.Model.of(training.member(), data.scaling)
    for model, words in ((squashed, "no general form"), (average(oscillator()), "no steady state")):
        section, figures = dynamics(model, None)
        assert words in " ".join(section.text)
        assert {name.split(":")[0] for name in figures} <= {"steps", "steady"}


def test_four_outputs_fit_a_screen_with_a_time_axis_under_each(boiler):
    for name in ("prediction", "errors", "inputs"):
        figure = boiler.figures[name]
        assert figure.layout.height < 900
        assert [axis.showticklabels for axis in figure.select_xaxes()] == [None] * 4


def test_a_series_says_that_each_wedge_is_a_new_forecast(series, tank):
    assert "Each wedge is a new forecast" in series.figures["prediction"].layout.title.text
    assert "forecast" not in tank.figures["prediction"].layout.title.text


def test_error_against_size_shows_every_candidate_and_the_model(tank):
    figure, sizes = tank.figures["size"], tank.summary["sizes"]
    for family in esn_core.FAMILIES:
        [dots] = traces(figure, family)
        assert list(dots.x) == [one["weights"] for one in sizes if one["family"] == family]
        scores = [one["score"] for one in sizes if one["family"] == family]
        np.testing.assert_allclose(dots.y, scores, rtol=1e-5)
    assert traces(figure, "the model")[0].x == (tank.summary["weights"],)


def test_search_figures_agree_with_the_trials():
    outcome = search(
        lambda _, p: np.nan if p["x"] > 0.7 else p["x"], sampler=studies.GA(population=10)
    )
    frame, figures = trials_frame(outcome), search_figures(outcome)
    assert (frame.diverged == (frame.x > 0.7)).all()
    assert frame.diverged.any()
    best = np.array(traces(figures["history"], "best so far")[0].y, dtype=float)
    np.testing.assert_allclose(best, frame.score.cummin().ffill(), rtol=1e-5)
    by_generation = frame.assign(rate=np.log(frame.rate)).groupby("generation").mean()
    score, x, rate = (trace.y for trace in traces(figures["parameters"], "mean"))
    np.testing.assert_allclose(x, by_generation.x, rtol=1e-5)
    np.testing.assert_allclose(rate, np.exp(by_generation.rate), rtol=1e-5)
    assert len(score) == len(by_generation)
    np.testing.assert_allclose(figures["diverged"].data[0].y, by_generation.diverged)


def test_the_parameter_that_decides_the_score_is_the_important_one():
    outcome = search(lambda _, p: (np.log10(p["rate"]) + 2) ** 2, sampler="random", trials=200)
    assert importance_shares(outcome)["rate"] > 0.8


def test_convergence_is_the_median_of_the_seeds_and_keeps_a_short_studys_last_score():
    outcomes = [
        search(lambda _, p: p["x"], sampler="random", seed=seed, trials=trials)
        for seed, trials in enumerate([5, 20, 20])
    ]
    expected = [
        np.median([min(trial.value for trial in one.trials[:count]) for one in outcomes])
        for count in range(1, 21)
    ]
    np.testing.assert_allclose(_figures.convergence({"a": outcomes}).data[0].y, expected, 1e-5)


@pytest.mark.parametrize(
    ("score", "options", "expected"),
    [
        (lambda _, p: np.nan, {}, {"diverged"}),
        (lambda _, p: 1.0, {"space": {}}, set()),
        (
            lambda _, p: float(np.sum(p["chromosome"] ** 2)),
            {"space": {}, "genes": 30, "sampler": studies.GA(population=10)},
            {"history", "parameters"},
        ),
        (
            lambda _, p: len(p["kind"]),
            {
                "space": {"kind": CategoricalDistribution(["a", "bb"])},
                "sampler": "tpe",
                "trials": 20,
            },
            {"history", "parameters"},
        ),
    ],
    ids=["all diverged", "no parameters", "chromosome", "categories"],
)
def test_only_figures_with_something_to_show_are_made(score, options, expected):
    assert set(search_figures(search(score, **options))) == expected


def test_a_histogram_over_decades_counts_every_finite_value():
    values = [1e-6, 1e-3, 1e-3, 1.0, np.inf, np.nan]
    figure = _figures.histogram(values, title="", x="MSE", references={"best": 1e-7})
    assert sum(figure.data[0].y) == 4
    assert figure.layout.shapes[0].x0 == -7
    assert figure.layout.xaxis.title.text == "log10 MSE"


def test_an_experiments_own_scores_are_shown(tank):
    unseen = {**tank.summary["unseen"], "valid_time": {"level": 12.75}}
    shown = studies.Result({**tank.summary, "unseen": unseen}, {}, tank.storage)._repr_html_()
    assert "valid_time" in shown
    assert "12.75" in shown
    assert "Further" not in tank._repr_html_()


def test_a_result_gives_its_trials_and_displays_its_verdict(tank, batches):
    assert len(tank.trials) == tank.summary["trials"]
    assert tank.trials.score.min() == tank.study.best_value
    assert f"{tank.summary['unseen']['rmse']['level']:.4g}" in tank._repr_html_()
    assert "&lt;b&gt;mass" in batches._repr_html_()
    assert "<b>" not in batches._repr_html_()
