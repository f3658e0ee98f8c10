"""Several methods over several seeds, as it is stored, and what can be concluded from it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median, stdev
from typing import Any

from studies._search.storage._storage import COMPARISON_KEY, Storage

from ._json import from_json
from ._summary import Summary

COMPARISON_VERSION = 1
_ENOUGH_SEEDS = 5  # with fewer, the t-test misses even a large lead: two need 12.7 standard errors


@dataclass(frozen=True)
class Standing:
    """One method's unseen error on one output, over the seeds. A diverged run counts as infinite.

    Attributes:
        evaluations: The median number of candidates that were fitted.
        seconds: The median of the time in evaluations, summed over workers, plus the final fit.
    """

    output: str
    method: str
    median: float
    low: float
    high: float
    published: float | None
    evaluations: float
    seconds: float
    published_seconds: float | None


@dataclass(frozen=True)
class Comparison:
    """The results of `compare`.

    Attributes:
        metric: The entry of a summary's ``unseen`` that methods are ranked by.
        methods: For each method, its studies' summaries as JSON, in the order of `seeds`.
        published: By method, a paper's ``errors`` by output and its ``seconds``.
    """

    name: str
    experiment: str
    protocol: str
    metric: str
    outputs: Sequence[str]
    seeds: Sequence[int]
    methods: Mapping[str, Sequence[Mapping[str, Any]]]
    published: Mapping[str, Mapping[str, Any]]
    notes: Sequence[str]
    command: str

    @cached_property
    def summaries(self) -> dict[str, list[Summary]]:
        """`methods`, typed."""
        methods = self.methods.items()
        return {name: [from_json(Summary, one) for one in runs] for name, runs in methods}

    @property
    def studies(self) -> dict[str, list[str]]:
        """For each method, the names of its studies."""
        return {name: [one.study for one in runs] for name, runs in self.summaries.items()}

    def errors(self, method: str, output: str) -> list[float]:
        """The unseen error for each seed; infinite where the run diverged."""
        found = [one.unseen.named(self.metric)[output] for one in self.summaries[method]]
        return [math.inf if error is None else error for error in found]

    def standing(self, method: str, output: str) -> Standing:
        errors, runs = self.errors(method, output), self.summaries[method]
        published = self.published.get(method, {})
        return Standing(
            output=output,
            method=method,
            median=median(errors),
            low=min(errors),
            high=max(errors),
            published=published.get("errors", {}).get(output),
            evaluations=median(one.evaluations for one in runs),
            seconds=median(one.work_seconds for one in runs),
            published_seconds=published.get("seconds"),
        )

    def standings(self, output: str) -> list[Standing]:
        """The methods from best to worst, by their median error."""
        found = [self.standing(method, output) for method in self.methods]
        return sorted(found, key=lambda standing: standing.median)

    def beats(self, method: str, rival: str, output: str) -> bool:
        """Whether a method's error is below a rival's by more than the seeds' noise.

        A seed gives both the same data, so this is a paired t-test, two-sided at 5 %, on the
        logarithms of the errors. A diverged run counts as the worst finite one of any method.
        """
        from scipy.special import stdtrit

        every = [error for name in self.methods for error in self.errors(name, output)]
        worst = max(filter(math.isfinite, every), default=1.0)

        def level(error: float) -> float:
            error = min(error, worst)
            return error if self.metric.startswith("log10") else math.log10(max(error, 1e-300))

        pairs = list(zip(self.errors(method, output), self.errors(rival, output), strict=True))
        if (count := len(pairs)) < 2:
            return False
        if all(ours < theirs == math.inf for ours, theirs in pairs):
            return True
        gains = [level(theirs) - level(ours) for ours, theirs in pairs]
        return bool(fmean(gains) > stdtrit(count - 1, 0.975) * stdev(gains) / count**0.5 + 1e-9)

    @property
    def verdict(self) -> list[str]:
        """For each output, the best method, and which others it beats by more than noise."""
        return [f"{output}: {self._verdict(output)}" for output in self.outputs]

    def _verdict(self, output: str) -> str:
        ranked = self.standings(output)
        best, *others = (standing.method for standing in ranked)
        if math.isinf(ranked[0].median):
            return "no method has a score: the runs diverged, or nothing unseen is measured."
        if not others:
            return f"only {best} was run."
        if len(self.seeds) < 2:
            order = best + "".join(
                f" {'<' if a.median < b.median else '='} {b.method}" for a, b in pairwise(ranked)
            )
            return f"{order}, but one seed cannot tell a difference from noise."
        beaten = [other for other in others if self.beats(best, other, output)]
        unclear = "is within the seeds' noise"
        if (count := len(self.seeds)) < _ENOUGH_SEEDS:
            unclear = f"may be real, but {count} seeds are too few to tell; use {_ENOUGH_SEEDS}"
        groups = {
            "is larger than the seeds' noise": beaten,
            unclear: [other for other in others if other not in beaten],
        }
        return f"{best} has the lowest median." + "".join(
            f" Its lead over {', '.join(names)} {finding}."
            for finding, names in groups.items()
            if names
        )

    def store(self, storage: Storage) -> None:
        text = json.dumps({"format": COMPARISON_VERSION, **asdict(self)}, allow_nan=False)
        storage.put(self.name, COMPARISON_KEY, text.encode())

    @classmethod
    def find(cls, storage: Storage, name: str) -> "Comparison | None":
        """Read a stored comparison, or return None if there is none of that name."""
        if (content := storage.get(name, COMPARISON_KEY)) is None:
            return None
        try:
            fields = json.loads(content)
            if fields.pop("format") <= COMPARISON_VERSION:
                return cls(**fields)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"The stored comparison {name} is damaged: {error}") from None
        raise ValueError(f"The comparison {name} is from a later release; upgrade esn-studies.")

    @staticmethod
    def names(storage: Storage) -> list[str]:
        """The names of the stored comparisons."""
        return storage.names(COMPARISON_KEY)
