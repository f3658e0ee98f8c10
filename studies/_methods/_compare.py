"""Running several methods over several seeds, on one pool of workers."""

import json
from collections.abc import Sequence, Set
from dataclasses import asdict, replace

from esn_core import TRAINED_BOUNDS, check_setting
from studies._results._comparison import Comparison
from studies._results._json import to_json
from studies._results._summary import Summary
from studies._search._fingerprint import fingerprint
from studies._search._runner import Runner

from ._choices import Choices
from ._conclusion import conclude
from ._experiment import Experiment, tuned_protocol
from ._method import Method
from ._workers import warm_workers
from .baselines._catalogue import BASELINES, unavailable

SAMPLERS = ("cmaes", "ga", "random", "tpe")
TRAINED = "trained"
TRAINED_ONLY = {*TRAINED_BOUNDS, "subspace", "accumulate"}  # parameters
DEFAULT_METHODS = (
    "cmaes",
    "ga",
    "random",
    TRAINED,
    "fixed",
    "linear",
    "mean",
    "polynomial",
    "fnn",
    "lstm",
)
MAX_SEEDS = 1000


def compare(
    runner: Runner,
    experiment: Experiment,
    *,
    methods: Sequence[str] | None = None,
    seeds: int = 5,
    protocol: str = "tuned",
    choices: Choices | None = None,
    command: str = "",
) -> Comparison:
    """Run or resume a study for each method and seed, and store their comparison."""
    choices = choices or Choices()
    check_setting("The number of seeds", seeds, (1, MAX_SEEDS))
    names, notes = _names(experiment, protocol, methods, choices)
    warm_workers(runner, choices.trials and choices.trials * seeds * len(names))
    numbers = list(range(choices.seed, choices.seed + seeds))
    with runner.working():
        declared = [  # seed by seed, so that a timeout leaves whole seeds
            (name, _declare(runner, experiment, protocol, name, replace(choices, seed=seed)))
            for seed in numbers
            for name in names
        ]
    searches = {method.search.study_name: method.search for _, method in declared}
    outcomes = dict(zip(searches, runner.run_all(searches.values()), strict=True))
    if unfinished := sum(not outcome.complete for outcome in outcomes.values()):
        done = [outcomes[method.search.study_name].complete for _, method in declared]
        numbers = numbers[: done.index(False) // len(names)]
        late = f"The time ran out with {unfinished} of {len(outcomes)} studies unfinished"
        if not numbers:
            raise ValueError(f"{late}, and no seed whole. The same command resumes.")
        notes.append(f"{late}, so only {len(numbers)} seeds count. The same command resumes.")
    summaries: dict[str, list[Summary]] = {name: [] for name in names}
    with runner.working():
        for name, method in declared[: len(numbers) * len(names)]:
            outcome = outcomes[method.search.study_name]
            summaries[name].append(conclude(runner, method, outcome, command).summary)
    digest = fingerprint(json.dumps([[name, one.trials] for name, one in searches.items()]))
    comparison = Comparison(
        name=f"{experiment.name}-{protocol}-compare-{digest[:10]}",
        experiment=experiment.name,
        protocol=protocol,
        metric=experiment.metric,
        outputs=summaries[names[0]][0].outputs,
        seeds=numbers,
        methods=to_json(summaries),
        published={k: asdict(one) for k, one in experiment.published.items() if k in names},
        notes=notes,
        command=command,
    )
    comparison.store(runner.storage)
    return comparison


def _names(
    experiment: Experiment, protocol: str, methods: Sequence[str] | None, choices: Choices
) -> tuple[list[str], list[str]]:
    """The methods that will run, and notes on those that will not do all that was asked."""
    experiment.protocol(protocol, choices)
    own = experiment.methods.get(protocol, {})
    explicit = methods is not None
    if methods is None:
        methods = experiment.default_methods.get(protocol, DEFAULT_METHODS)
        methods = [name for name in methods if not (choices.sampler and name in SAMPLERS)]
    names = list(dict.fromkeys([choices.sampler, *methods] if choices.sampler else methods))
    known = list(dict.fromkeys([*SAMPLERS, TRAINED, *BASELINES, *own]))
    if unknown := [name for name in names if name not in known] or [""] * (not names):
        raise ValueError(f"There is no method {unknown[0]!r}; choose from {', '.join(known)}.")
    if TRAINED in names and not explicit and experiment.setup(choices.seed).untrainable:
        names.remove(TRAINED)
    missing = {name: why for name in names if (why := unavailable(name))}
    names = [name for name in names if name not in missing]
    if not names:
        raise ValueError(" ".join(missing.values()))
    notes = [f"{name} was left out. {why}" for name, why in missing.items()]
    baselines = [name for name in names if name in BASELINES and name not in own]
    given = [f"--{name}" for name in ("set", "range", "coefficients") if getattr(choices, name)]
    if given and baselines:
        scope = f"{' and '.join(given)} cannot apply to {', '.join(baselines)}"
        if baselines == names:
            raise ValueError(f"{scope}; add a sampler to the methods.")
        notes.append(f"{scope}, only to the other methods.")
    return names, notes


def _declare(
    runner: Runner, experiment: Experiment, protocol: str, name: str, choices: Choices
) -> Method:
    if own := experiment.methods.get(protocol, {}).get(name):
        return own(runner, experiment, replace(choices, sampler=None))
    if name in SAMPLERS:  # pure ESNs, unless the user says otherwise
        pure = replace(choices, sampler=name, family=choices.family or "reservoir")
        if pure.families == ("reservoir",):
            pure = _without(pure, TRAINED_ONLY)
        return experiment.protocol(protocol, pure)(runner, experiment, pure)
    if name == TRAINED:
        alone = replace(choices, sampler=None, family=TRAINED, coefficients=None)
        others = {*choices.set, *choices.range} - TRAINED_ONLY - {"integrate", "delay"}
        method = tuned_protocol(runner, experiment, _without(alone, others))
        return replace(method, name=TRAINED, protocol=protocol)
    plain = Choices(seed=choices.seed, trials=choices.trials)
    return BASELINES[name](experiment, protocol, plain)


def _without(choices: Choices, names: Set[str]) -> Choices:
    """The choices, but for the parameters that belong to another method's family."""
    kept = (
        {k: v for k, v in given.items() if k not in names} for given in (choices.set, choices.range)
    )
    return replace(choices, set=next(kept), range=next(kept))
