"""An experiment: data with its splits, and the protocols that can be run on it."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from studies._evaluation._task import Task
from studies._results._result import StoredResult
from studies._search._runner import Runner

from ._choices import Choices
from ._conclusion import conclude
from ._method import Method
from ._setup import Setup
from ._workers import warm_workers
from .evolution._stage import tuned_then_evolved

# Declares a study. A protocol in stages runs the earlier ones on the runner, and returns the last.
Protocol = Callable[[Runner, "Experiment", Choices], Method]
_TASK_FORM = "lambda seed: studies.split(data, inputs=..., outputs=...)"


def tuned_protocol(runner: Runner, experiment: "Experiment", choices: Choices) -> Method:
    return tuned_then_evolved(runner, experiment.setup(choices.seed), choices)


@dataclass(frozen=True)
class Published:
    """A paper's result for one method.

    Attributes:
        errors: By output, in the experiment's metric.
        seconds: On the authors' computer.
    """

    errors: Mapping[str, float]
    seconds: float | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """A declaration of what to model, for `run`, `compare` and `sweep`.

    Attributes:
        name: The start of its studies' names.
        description: A line for reports.
        task: Gives the data and its splits for a seed, as `studies.split` returns them. It may
            generate fresh data for each seed.
        protocols: By name, what declares a study. By default there is only "tuned".
        methods: By protocol and name, further methods for comparisons. They take the place of the
            general ones of the same name: the baselines, and for each sampler, the protocol run
            with it. Each is given all the choices but the sampler.
        default_methods: By protocol, what is compared unless the user says.
        published: By method.
        metric: The entry of a summary's ``unseen`` that comparisons rank by; lower is better.
            The name of a logarithm begins with "log10".
    """

    name: str
    description: str
    task: Callable[[int], Task]
    protocols: Mapping[str, Protocol] = field(default_factory=lambda: {"tuned": tuned_protocol})
    methods: Mapping[str, Mapping[str, Protocol]] = field(default_factory=dict)
    default_methods: Mapping[str, Sequence[str]] = field(default_factory=dict)
    published: Mapping[str, Published] = field(default_factory=dict)
    metric: str = "mse"
    _setups: dict[Task, Setup] = field(default_factory=dict, init=False, repr=False)
    _tasks: dict[int, Task] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not callable(self.task):
            raise ValueError(f"task must be a function of the seed: {_TASK_FORM}.")

    def setup(self, seed: int) -> Setup:
        """The task of a seed, surveyed once."""
        if seed not in self._tasks:
            if not isinstance(made := self.task(seed), Task):
                raise ValueError(f"task returned a {type(made).__name__}; give {_TASK_FORM}.")
            self._tasks[seed] = made
        if (task := self._tasks[seed]) not in self._setups:
            self._setups[task] = Setup.of(self.name, task)
        return self._setups[task]

    def protocol(self, name: str, choices: Choices) -> Protocol:
        if name not in self.protocols:
            raise ValueError(
                f"{self.name} has no protocol {name!r}; choose from {', '.join(self.protocols)}."
            )
        other_families = choices.family is not None and choices.families != ("reservoir",)
        if self.protocols[name] is not tuned_protocol and (other_families or choices.max_weights):
            raise ValueError(
                f"The protocol {name!r} of {self.name} fits the paper's reservoir, so neither a "
                "family nor a limit of weights can be chosen."
            )
        return self.protocols[name]

    def run(
        self, runner: Runner, choices: Choices, *, protocol: str = "tuned", command: str = ""
    ) -> StoredResult:
        """Run, resume or join the study, and return its result."""
        declare = self.protocol(protocol, choices)
        warm_workers(runner, choices.trials)
        with runner.working():
            method = declare(runner, self, choices)
            outcome = runner.run(method.search)
            if outcome.trials:
                runner.say(f"{len(outcome.trials)} trials are done; now the final model.")
            return conclude(runner, method, outcome, command)


def declared_in(package: str) -> dict[str, Experiment]:
    """By name, the experiments that the files in a package's `experiments` folder declare."""
    folder = importlib.import_module(f"{package}.experiments")
    files = pkgutil.iter_modules(folder.__path__, f"{folder.__name__}.")
    return {one.name: one for file in files for one in importlib.import_module(file.name).DECLARED}
