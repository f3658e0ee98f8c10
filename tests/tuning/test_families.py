"""The families, their studies, and the average over them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from tuning.test_tune import lag, noise, rmse, steps

import esn_core
import studies
from studies._cli import main
from studies._methods._candidate import held_out
from studies._methods._setup import Setup
from studies._methods._tuned import Tuning
from studies._methods.average._ensemble import choose_shares
from studies._methods.average._final import final_model
from studies._methods.average._refitting import Refitting
from studies._methods.average._settling import HeldInputs, on_a_leash
from studies._methods.reservoirs._leaders import leading_reservoirs
from studies._methods.reservoirs._objective import ReadoutCandidate
from studies._methods.trained._objective import TrainedCandidate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
U = steps(1000, 0)
LOG = pd.DataFrame({"u": U, "y": lag(np.tanh(3 * U)) + noise(1000)})


def columns(frame):
    return {"inputs": [name for name in frame if name.startswith("u")], "outputs": "y"}


def tune(frame=LOG, **options):
    return studies.tune(frame, **columns(frame), workers=1, progress=False, **options)


def setup_of(frame):
    return Setup.of("log", studies.split(frame, **columns(frame)))


@pytest.fixture(scope="module")
def setup():
    return setup_of(LOG)


@pytest.mark.parametrize("family", esn_core.FAMILIES)
def test_a_family_alone(family):
    result = tune(family=family, trials=4)
    assert {member.family for member in result.model.members} == {family}
    assert {member["family"] for member in result.summary["members"]} == {family}
    assert family in result.summary["made_of"]
    assert result.summary["studies"] == {family: result.summary["study"]}


def test_a_trained_network_reaches_the_noise_within_a_limit_of_weights():
    result = tune(max_weights=30, trials=60)
    assert result.model.n_weights <= 30
    assert rmse(result) < 0.012
    assert list(result.summary["studies"]) == ["reservoir", "trained"]
    with pytest.raises(ValueError, match="No model has as few as 1 weights"):
        tune(max_weights=1, trials=2)


def test_set_reaches_the_family_that_has_the_parameter():
    result = tune(trials=30, set={"states": 1, "n_units": 12}, range={"units": (2, 3)})
    trials = result.storage.outcome(result.summary["studies"]["trained"]).trials
    assert {trial.params["units"] for trial in trials} <= {2, 3}
    assert "states" not in trials[0].params
    assert all(trial.metrics["weights"] < 25 for trial in trials)
    other = tune(trials=30, set={"states": 2, "n_units": 12}, range={"units": (2, 3)})
    assert other.summary["study"] != result.summary["study"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--inputs", "u", "--family", "deep"], "no family 'deep'; choose from reservoir, trained"),
        (["--family", "trained"], "driven by inputs"),
        (
            ["--inputs", "u", "--family", "linear", "--set", "states=2"],
            "Unknown parameter 'states'",
        ),
        (["--inputs", "u", "--family", "trained", "--coefficients", "5"], "evolve a reservoir"),
    ],
)
def test_choices_that_cannot_apply_are_refused(options, message, capsys):
    LOG.to_csv("log.csv", index=False)
    assert main(["fit", "log.csv", "--outputs", "y", "--workers", "1", *options]) == 2
    assert message in capsys.readouterr().err


def test_a_papers_protocol_refuses_another_family(capsys):
    assert main(["run", "conic-tank", "--protocol", "paper", "--family", "trained"]) == 2
    assert "fits the paper's reservoir" in capsys.readouterr().err


def test_compare_keeps_the_families_apart():
    experiment = studies.Experiment("log", "", lambda seed: studies.split(LOG, **columns(LOG)))
    choices = studies.Choices(trials=3, set={"n_units": 20, "states": 1})
    with studies.Runner(workers=1, progress=False) as runner:
        methods = ["cmaes", "trained"]
        found = studies.compare(runner, experiment, methods=methods, seeds=1, choices=choices)
    families = [{one["family"] for one in found.methods[name][0]["members"]} for name in methods]
    assert families == [{"reservoir"}, {"trained"}]


def test_a_state_space_model_is_the_baseline_where_noise_misleads_arx():
    u = np.random.default_rng(0).normal(size=1000)
    clean = lfilter([0.01], [1, -1.96, 0.98], u)
    result = tune(pd.DataFrame({"u": u, "y": clean + noise(1000, 0.1)}), family="linear")
    assert result.summary["members"][0]["states"] >= 2
    assert rmse(result, of="linear") < 0.11


def test_no_candidate_is_fitted_on_the_fold_that_scores_it(setup):
    folds, fold = setup.final_folds.fewer(1), 4
    table = folds.records[0].table.copy()
    table[folds.records[0].parts == fold, 1] += 0.5
    changed = replace(folds, records=[replace(folds.records[0], table=table)])
    candidate = TrainedCandidate(replace(setup.trained_base(0), detrending=0.1))
    first, second = (held_out(one, candidate).members[fold].form for one in (folds, changed))
    for name in ("P", "C", "A", "K"):
        np.testing.assert_array_equal(getattr(first, name).data, getattr(second, name).data)


def test_copies_of_a_member_earn_nothing(setup):
    one = held_out(setup.final_folds, TrainedCandidate(setup.trained_base(0)))
    assert np.count_nonzero(choose_shares(setup.final_folds, [one] * 9, None)) == 1


@pytest.mark.parametrize("term", ["u7**2", "u7 * u31"])
def test_an_input_is_found_among_fifty(term):
    frame = pd.DataFrame({f"u{k}": steps(3000, k) for k in range(50)})
    frame["y"] = lag(frame.eval(f"u0 + 0.5 * {term}")) + noise(3000, 0.02)
    relevant = set(np.flatnonzero(setup_of(frame).survey.relevant).tolist())
    acting = {0, 7, 31} if "*" in term.split() else {0, 7}
    assert acting <= relevant
    assert len(relevant - acting) <= 2


def test_inputs_that_are_left_out_are_named_and_have_no_effect():
    result = tune(LOG.assign(u_idle=steps(1000, 5)), trials=4)
    assert result.summary["left_out"] == ["u_idle"]
    plans = (LOG.assign(u_idle=value) for value in (0.0, 1.0))
    np.testing.assert_array_equal(*map(result.model.predict, plans))


@pytest.mark.parametrize("seed", range(4))
def test_a_short_log_of_a_slow_plant_is_no_integrator(seed):
    u = 0.5 + 0.5 * steps(200, seed, hold=25)
    frame = pd.DataFrame({"u": u, "y": 20 + 50 * lag(lag(u, 70), 8) + noise(200, 0.2)})
    assert setup_of(frame).survey.best.integrating == (False,)


@pytest.mark.parametrize("integrate", [None, 0])
def test_an_integrator_is_named_and_can_be_overruled_in_every_member(integrate):
    frame = pd.DataFrame({"u": U, "y": 0.05 * U.cumsum() + noise(1000)})
    result = tune(frame, trials=4, set={} if integrate is None else {"integrate": 0})
    expected = integrate is None
    assert result.summary["integrating"] == {"y": expected}
    assert all(member.integrates[0] == expected for member in result.model.members)
    assert any("modelled as an integrator" in note for note in result.summary["notes"]) == expected


@pytest.mark.parametrize(("factor", "winner"), [(0.5, 0), (0.1, 1)])
def test_only_a_far_better_reservoir_may_integrate(factor, winner):
    setup = setup_of(pd.DataFrame({"u": U, "y": 0.05 * U.cumsum() + noise(1000)}))
    folds = setup.final_folds
    network = held_out(folds, TrainedCandidate(replace(setup.trained_base(0), detrending=0.1)))
    better = folds.measured + factor * (network.predictions - folds.measured)
    candidate = ReadoutCandidate(replace(setup.survey.best, n_units=9))
    rival = replace(network, candidate=candidate, predictions=better, errors=folds.errors(better))
    assert choose_shares(folds, [network, rival], None)[winner] == 1


def test_an_output_over_decades_is_learned_on_a_log_scale_and_stays_positive():
    y = np.exp(lag(5 * U) + noise(1000, 0.05))
    model = tune(pd.DataFrame({"u": U, "y": y}), trials=4).model
    run = model.simulate(np.r_[U, np.full(50, -3.0)])
    assert model.scaling.knee[1] > 0
    assert min(run.outputs.min(), run.low.min()) >= 0
    assert np.median(np.abs(np.log(run.outputs[50:1000, 0] / y[50:]))) < 0.1


def test_a_run_with_no_measurements_starts_at_its_steady_state():
    u = steps(3000, 0, hold=100)
    frame = pd.DataFrame({"u": u, "y": lag(np.tanh(2 * u), 120) + noise(3000)})
    outputs = tune(frame, trials=6).model.predict(np.full(2000, 0.7))
    assert np.ptp(outputs) < 0.01 * frame.y.std()


def bistable(member):
    """The same network, but for a latch that high inputs set, and that adds to its output."""
    form = member.form
    P, C, A = (np.insert(m.toarray(), 0, 0.0, axis=1) for m in (form.P, form.C, form.A))
    u, one = form.n_states + 1, form.n_states + 2
    C, A = (np.insert(m, one + 1, 0.0, axis=1) for m in (C, A))
    P, A, K, guess = (
        np.vstack([0 * m[:1], m]) for m in (P, A, form.K.toarray(), form.guess.toarray())
    )
    P[0, [0, u, one]], A[0, one + 1], guess[0, -1] = (200, 100, 0), 1.0, -1.0
    C[0, [0, one]] += 0.3
    finish = np.eye(len(A), len(A) + 1)
    changed = replace(form, P=P, C=C, A=A, K=K, guess=guess, finish=finish)
    return esn_core.FormMember("trained", changed)


@pytest.fixture
def sound(setup):
    settings = replace(setup.trained_base(0), states=1, units=2)  # as many states as the plant
    return held_out(setup.final_folds, TrainedCandidate(settings)).members[4]


def test_a_false_steady_state_fails_the_test_of_stability(setup, sound):
    test = HeldInputs.of(setup.arx, setup.seen)
    assert 10 < test.steps_to_settle(sound) < 200  # the time constant is 5 rows
    assert test.steps_to_settle(bistable(sound)) is None


def test_a_network_that_runs_away_leaves_the_average_before_it_spoils_it(setup, sound):
    A = sound.form.A.toarray()
    A[0, 0] = 1.5
    wild = on_a_leash(replace(sound, general=replace(sound.form, A=A)), setup.seen.scaling)
    assert on_a_leash(sound, setup.seen.scaling) is sound
    model = setup.model([sound, wild], np.array([[0.9], [0.1]]), setup.seen.scaling)
    alone = esn_core.Model.of(sound, setup.seen.scaling).simulate(U, warmup=LOG.y[:1]).outputs
    assert np.abs(model.simulate(U, warmup=LOG.y[:1]).outputs - alone)[1:].max() < 0.3


@pytest.mark.parametrize(("cost", "words"), [(0.1, "were passed over"), (1.0, "was kept because")])
def test_the_summary_says_when_stability_overrules_the_search(setup, monkeypatch, cost, words):
    folds = setup.final_folds
    best = held_out(folds, TrainedCandidate(setup.trained_base(0)))
    other = held_out(folds, ReadoutCandidate(setup.survey.best))
    worse = folds.measured + (best.predictions - folds.measured) * 10 ** (cost / 2)
    other = replace(other, predictions=worse, errors=folds.errors(worse))
    monkeypatch.setattr(
        HeldInputs, "steps_to_settle", lambda _, m: 9 * (m.family == "linear") or None
    )
    with studies.Runner(workers=1) as runner:
        fitted = final_model(runner, setup, [best, other])
    assert words in fitted.notes[0]
    assert ("trained" in fitted.details.made_of) == (cost > 0.5)


def test_a_refit_that_is_worse_on_the_earlier_rows_is_not_saved():
    spoiled = LOG.assign(y=LOG.y.where(LOG.index < 800, -3 * LOG.y))
    result = tune(spoiled, trials=4)
    assert any("omits the unseen rows" in note for note in result.summary["notes"])
    assert np.std(result.model.predict(LOG)[50:, 0] - LOG.y[50:]) < 0.03


def test_a_refit_that_goes_astray_leaves_the_folds_member(setup, monkeypatch):
    found = held_out(setup.final_folds, ReadoutCandidate(setup.survey.best))
    stray = replace(found.members[4], readout=0 * found.members[4].readout)
    monkeypatch.setattr(ReadoutCandidate, "fit", lambda self, data: (stray, self))
    finalist = Refitting(setup.seen, setup.final_folds, None).first(found)
    assert (finalist.member, finalist.refits) == (found.members[4], 0)


def test_only_a_clean_series_starts_at_a_tiny_ridge_alone():
    wave = np.sin(np.arange(1000) / 5) + np.sin(np.arange(1000) / 3.3)
    frames = (pd.DataFrame({"y": wave + noise(1000, size)}) for size in (0.0, 0.05))
    assert [setup_of(frame).survey.clean for frame in frames] == [True, False]


def test_leading_reservoirs_grow_while_that_pays_unless_they_are_out_of_the_race():
    u = np.random.default_rng(0).uniform(-1, 1, 3000)
    log = pd.DataFrame({"u": u, "y": np.sin(3 * u) * np.roll(u, 1) + np.roll(u, 2) ** 3})
    setup = Setup.of("log", studies.split(log, inputs="u", outputs="y"))
    choices = studies.Choices(family="reservoir", trials=20, range={"n_units": (19, 20)})
    search = Tuning(setup, choices).searches["reservoir"]
    with studies.Runner(workers=1, progress=False) as runner:
        lead = partial(leading_reservoirs, runner, setup.folds, search.data, runner.run(search))
        pool = lead([], may_grow=True)
        far_ahead = replace(pool[0], errors=pool[0].errors - 5)
        pools = pool, lead([far_ahead], may_grow=True), lead([], may_grow=False)
    grown, outrun, fixed = (max(one.candidate.settings.n_units for one in p) for p in pools)
    assert (grown > 100, outrun <= 20, fixed <= 20) == (True, True, True)
