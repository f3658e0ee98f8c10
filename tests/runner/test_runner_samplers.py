"""What the samplers propose."""

import math
from collections import Counter
from dataclasses import replace

import cmaes
import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution, IntDistribution
from runner.problems import SAMPLERS, SPACE, calls, essence, make_search, run

from studies import CMAES, GA, TPE, GASampler, Points, Score, Search
from studies._search.samplers._cmaes import CmaesIsland
from studies._search.samplers._coordinates import Axis, Coordinates
from studies._search.samplers._ga import selection_chances

CUBE = {name: FloatDistribution(0, 1) for name in "abc"}


def sphere(data, params):
    return float(sum(np.sum((value - 0.3) ** 2) for value in params.values()))


def best(search):
    return run(search).best.value


@pytest.mark.parametrize(
    "distribution",
    [
        *SPACE.values(),
        FloatDistribution(0.1, 0.7, step=0.2),
        IntDistribution(-4, 11, step=3),
        FloatDistribution(1e-22, 1e2, log=True),
    ],
)
def test_an_axis_stays_in_its_distribution_and_inverts(distribution):
    axis = Axis(distribution)
    for position in [-1, 0, 1, 2, *np.random.default_rng(0).random(200)]:
        value = axis.decode(position)
        optuna.trial.create_trial(params={"p": value}, distributions={"p": distribution}, value=0)
        again = axis.decode(axis.encode(value))
        assert again == value or math.isclose(again, value, rel_tol=1e-12)


def test_random_search_is_uniform_with_standard_normal_genes():
    params = [trial.params for trial in run(make_search("random", 2000, genes=10)).trials]
    assert np.mean([p["ridge"] < 1e-6 for p in params]) == pytest.approx(1 / 3, abs=0.04)
    assert np.mean([p["kind"] is None for p in params]) == pytest.approx(1 / 3, abs=0.04)
    genes = np.array([p["chromosome"] for p in params])
    assert (genes.mean(), genes.std()) == pytest.approx((0, 1), abs=0.03)


@pytest.mark.parametrize(("sampler", "genes"), [("cmaes", 0), ("ga", 0), ("cmaes", 30), ("ga", 30)])
def test_evolution_beats_random_search(sampler, genes):
    searches = [make_search(sampler, 500, genes=genes, seed=seed) for seed in range(3)]
    evolved = np.median([best(search) for search in searches])
    assert evolved < 0.6 * np.median([best(replace(s, sampler="random")) for s in searches])


def test_cmaes_follows_the_bare_optimiser():
    island = CmaesIsland(Coordinates(CUBE), CMAES(population=8), None, [0])
    bare = cmaes.CMA(np.full(3, 0.5), 0.2, population_size=8)
    for generation in range(25):
        results = [(params, sphere(None, params)) for params in island.ask(generation)]
        points = np.array([list(params.values()) for params, _ in results])
        assert np.abs(points - bare.mean).max() < 5 * bare._sigma * np.sqrt(bare._C.max())
        island.tell(results)
        bare.tell([(point, score) for point, (_, score) in zip(points, results, strict=True)])
    assert bare.mean == pytest.approx(0.3, abs=0.005)


def test_islands_begin_at_their_starts_and_ignore_each_other():
    first, other = {"x": 9, "ridge": 1e-4, "units": 7.4, "feedback": 0}, {"feedback": 1}
    outcome = run(make_search(CMAES(population=5, starts=[first, other]), 60))
    assert outcome.trials[0].params == first | {"x": 5, "units": 7, "kind": "b"}
    assert (outcome.trials[5].params["x"], outcome.trials[5].params["feedback"]) == (0, 1)
    alone = run(make_search(CMAES(population=5, starts=[first]), 30))
    assert [t.params for t in outcome.trials if t.index % 10 < 5] == [
        t.params for t in alone.trials
    ]
    assert [trial.generation for trial in outcome.trials] == [i // 10 for i in range(60)]


def test_converged_cmaes_restarts_only_if_allowed():
    search = Search("sphere", space={"a": CUBE["a"]}, score=sphere, trials=1200)
    late = [t.params["a"] for t in run(search).trials[600:]]
    assert len(set(late)) > 590
    assert np.ptp(late) > 0.3
    settled = run(replace(search, sampler=CMAES(restart=False))).trials[-1]
    assert (settled.params["a"], settled.seconds) == (pytest.approx(0.3, abs=1e-9), 0)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_diverged_trials_rank_last_whatever_the_penalty(sampler):
    def score(data, params):
        return Score(-99, diverged=True) if params["x"] > 2 else data * (params["x"] - 1) ** 2

    low, high = (run(make_search(sampler, 48, score=score, penalty=p)) for p in (-5.0, 1e9))
    assert [t.params for t in low.trials] == [t.params for t in high.trials]
    assert (low.best.value, low.ranked[-1].value) == (high.study.best_value, -5)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("value", [math.nan, -math.inf])
def test_a_study_in_which_everything_diverges_has_no_best(sampler, value):
    outcome = run(make_search(sampler, 24, score=lambda data, params: value, penalty=12))
    assert outcome.best is None
    assert {(t.value, t.user_attrs["diverged"]) for t in outcome.study.trials} == {(12, True)}


@pytest.mark.parametrize("sampler", ["cmaes", "ga", "random"])
def test_patience_stops_where_a_plain_loop_would(sampler):
    bowl = make_search().score
    search = make_search(sampler, 400, score=lambda d, p: math.floor(bowl(d, p | {"x": 0}).value))
    whole, record, last = run(search), math.inf, 0
    for trial in whole.trials:
        if trial.generation > last + 3:
            break
        if trial.value < record:
            record, last = trial.value, trial.generation
    run(replace(search, patience=3, trials=15))
    stopped = run(replace(search, patience=3))
    assert stopped.complete
    assert essence(stopped) == essence(whole)[: trial.index]
    assert len(stopped.study.trials) == trial.index < 399


def test_clones_are_recorded_but_not_evaluated():
    outcome = run(make_search(GA(population=10, crossover=0, mutation=0), 100))
    assert (len(outcome.study.trials), len(calls())) == (100, 10)


def test_selection_chances_follow_their_rules():
    scores = np.array([1e9, math.inf, 1e-9, 3.0, 3.0])
    slices = np.array([1 / 4, 0, 1, 1 / 2, 1 / 2])
    assert selection_chances(scores, GA()) == pytest.approx(slices / slices.sum())
    wins = Counter(min(a, b) for a in scores for b in scores)
    expected = [wins[score] / 25 / list(scores).count(score) for score in scores]
    chances = selection_chances(scores, GA(selection="tournament", tournament=2))
    assert chances == pytest.approx(expected)


def test_genetic_operators_act_at_their_rates():
    space = Coordinates({}, genes=200)
    parents = [({"chromosome": np.full(200, gene)}, 1.0) for gene in (0.0, 1.0)]

    def children(**options):
        sampler = GASampler(seed=0, elites=0, **options)
        return np.array([c["chromosome"] for c in sampler.breed(space, parents, range(2000))])

    cuts = np.abs(np.diff(children(crossover=0.5, mutation=0))).sum(axis=1)
    assert cuts.max() == 2
    assert np.mean(cuts > 0) == pytest.approx(0.5 / 2, abs=0.03)  # half the mates are the same
    mutated = children(crossover=0, mutation=0.1, step=0.2)
    steps = mutated - np.median(mutated, axis=1, keepdims=True)
    assert (np.mean(steps != 0), steps[steps != 0].std()) == pytest.approx((0.1, 0.2), rel=0.02)


def test_elites_keep_each_generations_best_from_rising():
    values = np.reshape([trial.value for trial in run(make_search("ga", 200)).trials], (20, 10))
    assert list(values[1:, 0]) == list(values[:-1].min(axis=1))


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_ga_sampler_works_in_a_stock_study_and_resumes(direction, sign):
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["a", "b", None])
        error = math.log10(trial.suggest_float("ridge", 1e-9, 1, log=True) / 1e-3) ** 2
        error += abs(trial.suggest_int("n", 0, 20, step=2) - 6) + trial.suggest_int("one", 0, 0)
        if trial.number % 17 == 0:
            raise optuna.TrialPruned
        return sign * (error + (0 if kind == "b" else 1 + trial.suggest_float("extra", 0, 1)))

    whole, resumed = (optuna.create_study(direction=direction) for _ in range(2))
    for study, sittings in [(whole, [300]), (resumed, [33, 267])]:
        for n_trials in sittings:
            study.sampler = GASampler(seed=0)
            study.optimize(objective, n_trials=n_trials)
    assert [t.params for t in whole.trials] == [t.params for t in resumed.trials]
    assert abs(whole.best_value) < 0.01


class Climber(optuna.samplers.RandomSampler):
    """Steps near the best trial so far, and notes the history that it was shown."""

    def sample_independent(self, study, trial, name, distribution):
        history = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        with open("seen", "w") as file:
            file.write(repr([(t.params, t.value) for t in history]))
        drawn = super().sample_independent(study, trial, name, distribution)
        return (drawn + 3 * study.best_params[name]) / 4 if history else drawn


@pytest.mark.parametrize("seed", [0, None])
def test_a_custom_sampler_sees_the_true_history_after_a_resume(seed):
    search = Search("own", space=CUBE, score=sphere, trials=25, sampler=Climber(seed=seed))
    run(replace(search, trials=11))
    trials = run(search).trials
    with open("seen") as file:
        assert file.read() == repr([(t.params, t.value) for t in trials[:-1]])
    assert len({t.value for t in trials}) == 25


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("batch", [None, 4])
def test_qmc_continues_its_sequence_across_a_resume(batch):
    def sampler():
        return optuna.samplers.QMCSampler(seed=0, warn_independent_sampling=False)

    for budget in (9, 22):
        search = Search(
            "q", space=CUBE, score=sphere, trials=budget, sampler=sampler(), batch=batch
        )
        outcome = run(search)
    stock = optuna.create_study(sampler=sampler())
    for _ in range(6 if batch else 22):
        for trial in [stock.ask(CUBE) for _ in range(batch or 1)]:
            stock.tell(trial, 0)
    assert [t.params for t in outcome.trials] == [t.params for t in stock.trials[:22]]


def test_a_sampler_that_stops_ends_the_study():
    grid = optuna.samplers.GridSampler({name: [0, 1] for name in CUBE}, seed=0)
    for _ in range(2):
        outcome = run(Search("grid", space=CUBE, score=sphere, trials=99, sampler=grid))
        assert outcome.complete
        assert len({tuple(t.params.values()) for t in outcome.trials}) == len(outcome.trials) == 8


def test_points_are_evaluated_in_order():
    points = [{"a": value, "b": 0.3, "c": 1} for value in np.linspace(0, 1, 7)]
    outcome = run(Search("sweep", space=CUBE, score=sphere, trials=99, sampler=Points(points)))
    assert outcome.complete
    assert [trial.params for trial in outcome.trials] == points


@pytest.mark.parametrize("genes", [0, 500])
def test_a_study_without_parameters_gives_the_dashboard_some(genes):
    outcome = run(Search("bare", space={}, genes=genes, score=sphere, trials=30, sampler="ga"))
    assert len(outcome.trials) == (30 if genes else 1)
    assert list(outcome.best.params) == (["chromosome"] if genes else [])
    assert len(outcome.study.best_params) == (4 if genes else 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_search("anneal"), "no sampler 'anneal'; choose from cmaes"),
        (lambda: make_search(object()), "or an Optuna sampler"),
        (lambda: make_search(trials=0), "trials is 0"),
        (lambda: make_search(seed=-1), "seed is -1"),
        (lambda: make_search("tpe", genes=3), "cannot search a chromosome"),
        (lambda: make_search(space={"x": (0, 1)}), "give an Optuna distribution"),
        (lambda: make_search(definition={"x": {1}}), "only JSON"),
        (lambda: make_search(CMAES(population=2)), "population is 2"),
        (lambda: make_search(CMAES(starts=[{"y": 1}])), "no parameter 'y'"),
        (lambda: make_search(GA(mutation=2)), "mutation is 2"),
        (lambda: make_search(GA(population=5, elites=5)), "at least 6"),
        (lambda: make_search(Points([{"a": 0}]), space=CUBE), "no value for 'b'"),
        (lambda: make_search(Points([{"a": 2, "b": 0, "c": 0}]), space=CUBE), "a=2, outside"),
    ],
)
def test_a_bad_search_is_refused_before_anything_is_stored(make, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run(make())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [GA, TPE])
def test_given_starts_are_the_first_trials_and_steer_the_search(settings):
    starts = [{"a": k / 10, "b": 0.3, "c": 7.0} for k in range(10)]  # more than a batch of TPE
    search = Search("starts", space=CUBE, score=sphere, trials=40, sampler=settings(starts=starts))
    trials = run(search).trials
    assert [trial.params for trial in trials[:10]] == [start | {"c": 1.0} for start in starts]
    assert {trial.island for trial in trials} == {0}
    exact = replace(search, sampler=settings(starts=[dict.fromkeys(CUBE, 0.3)]))
    later = [[t.value for t in run(one).trials[20:]] for one in (exact, search)]
    assert np.median(later[0]) < np.median(later[1])


@pytest.mark.parametrize(("name", "settings"), [("ga", GA), ("tpe", TPE)])
def test_without_starts_a_study_keeps_its_name(name, settings):
    search = Search("starts", space=CUBE, score=sphere, trials=1, sampler=name)
    assert replace(search, sampler=settings()).study_name == search.study_name
    assert not {"starts", "first"} & search.record["sampler"].keys()
