"""Saying plainly whether each output can be trusted, how large its error is, and why."""

from collections.abc import Iterator

from studies._evaluation._metrics import Evidence

from ._summary import Headline, Summary

_CLEARLY = 0.97  # a ratio of two RMSEs that is more than a tie
_MUCH_WORSE = 1.5  # times a baseline's RMSE: on one stretch, like models differ by less
_USEFUL = 0.9  # of the RMSE of the mean
_LEAST_COVERAGE = 0.7  # of the unseen rows, where nine in ten are due
_FEWEST_POINTS = 20  # unseen measurements
_FEWEST_INDEPENDENT = 15  # errors, which fix their own size to within 30 %, nine times in ten
_MOSTLY_BIAS = 0.7  # of the RMSE, and so half of the MSE
_UNEXPECTED = 1.645  # times the held-out RMSE, which a slow error passes once in ten
_DRIFTING = 2.0  # times the stated error
_UNTYPICAL = 4.0  # times the stated error, though a fold's fit, on fewer rows, always errs more
_MOSTLY_REPEATED = 0.8  # of the unseen rows
_NETWORKS = {"fnn": "FNN", "lstm": "LSTM"}


def baseline_label(summary: Headline, baseline: str) -> str:
    mean = "mean trajectory" if summary.batch_process else "mean"
    return {"linear": "linear model", "mean": mean}.get(baseline, baseline)


def baseline_heading(summary: Headline, baseline: str) -> str:
    """For a column of its RMSE. "mean RMSE" would read as an average."""
    verb = "predicting " if baseline == "mean" else ""
    return f"RMSE of {verb}{_rival_label(summary, baseline)}"


def trusted(summary: Summary) -> dict[str, bool]:
    """For each output, whether nothing speaks against its stated error."""
    return {output: not any(_doubts(summary, output)) for output in summary.outputs}


def verdict(summary: Summary) -> list[str]:
    """For each output: whether it is trusted, its error, and the reasons."""
    lines = []
    for output in summary.outputs:
        doubts = list(_doubts(summary, output))
        sentences = [f"{output}: {'not trusted' if doubts else 'trusted'}."]
        if (rmse := summary.unseen.rmse[output]) is not None and not summary.diverged:
            error = f"Its unseen RMSE is {_amount(summary, output, rmse)}"
            sentences.append(f"{error}{_comparison(summary, output, rmse)}.")
        if not doubts and (covered := (summary.unseen.coverage or {}).get(output)) is not None:
            sentences.append(f"The 90% interval held {covered:.0%} of the unseen rows.")
        lines.append(" ".join(sentences + doubts))
    return lines


def _amount(summary: Summary, output: str, value: float) -> str:
    return f"{value:.3g} {summary.units.get(output) or ''}".strip()


def _rivals(summary: Summary, output: str) -> dict[str, float]:
    """The RMSE of each baseline that has one, but for the method itself."""
    return {
        name: rmse
        for name, found in summary.baselines.items()
        if name != summary.method and (rmse := found.rmse[output]) is not None
    }


def _rival_label(summary: Headline, name: str) -> str:
    return name if name == "persistence" else f"the {baseline_label(summary, name)}"


def _comparison(summary: Summary, output: str, ours: float) -> str:
    """The end of a sentence that sets the error beside the best baseline's."""
    if not (rivals := _rivals(summary, output)):
        return ""
    best, method = min(rivals, key=rivals.__getitem__), summary.method
    rival, theirs = _rival_label(summary, best), rivals[best]
    if ours < _CLEARLY * theirs:
        ratio = theirs / max(ours, 1e-300)
        times = f"{ratio:.1f}" if ratio < 100 else f"{float(f'{ratio:.3g}'):,.0f}"
        gain = f"{times} times" if ratio >= 2 else f"{1 - 1 / ratio:.0%}"
        return f", {gain} lower than that of {rival}"
    itself = method in summary.baselines
    subject = baseline_label(summary, method) if itself else _NETWORKS.get(method, "model")
    if _CLEARLY * ours > theirs:
        return f"; the {subject} is worse than {rival} ({theirs:.3g})"
    index = summary.outputs.index(output)
    members = [one for one in summary.members or () if one.shares[index]]
    if best == "linear" and members and all(one.family == "linear" for one in members):
        if all(size.family == "linear" for size in summary.sizes or ()):
            return ", with a linear model"
        return "; the networks were no better than a linear model, which was kept"
    return f"; the {subject} is no better than {rival} ({theirs:.3g})"


def _doubts(summary: Summary, output: str) -> Iterator[str]:
    """A sentence for each reason not to expect the unseen error on the next log."""
    if summary.diverged:
        yield "The model diverged on the unseen rows. Do not rely on its long free runs."
        return
    if (rmse := summary.unseen.rmse[output]) is None:
        yield "It is not scored, as the unseen rows hold no measurement of it."
        return
    covered = (summary.unseen.coverage or {}).get(output)
    if covered is not None and covered < _LEAST_COVERAGE:
        yield f"The 90% interval held only {covered:.0%} of the unseen rows."
    for name, theirs in _rivals(summary, output).items():
        if rmse > _MUCH_WORSE * theirs:
            yield f"The error of {_rival_label(summary, name)} is {1 - theirs / rmse:.0%} lower."
        elif name == "mean" and rmse > _USEFUL * theirs:
            yield f"It tells little that {_rival_label(summary, name)} does not."
    if (points := summary.unseen.points[output]) < _FEWEST_POINTS:
        yield f"The unseen rows hold only {points} measurements of it."
    if summary.evidence:
        yield from _doubts_from(summary.evidence[output], summary, output, rmse)


def _doubts_from(found: Evidence, summary: Summary, output: str, rmse: float) -> Iterator[str]:
    def amount(value: float) -> str:
        return _amount(summary, output, abs(value))

    usual, bias = found.selection_rmse, found.bias or 0.0
    if usual is not None and abs(bias) > max(_MOSTLY_BIAS * rmse, _UNEXPECTED * usual):
        yield (
            f"It is biased: on average {amount(bias)} too {'high' if bias > 0 else 'low'} on the "
            "unseen rows, which is more than its whole error on the earlier ones."
        )
    if found.drift is not None and found.drift > _DRIFTING * rmse:
        yield f"The plant drifts: over another log as long, that may add {amount(found.drift)}."
    if found.independent is not None and found.independent < _FEWEST_INDEPENDENT:
        yield (
            "Its errors last so long that the log holds few independent rows, about "
            f"{found.independent:.0f}; a longer log would show more."
        )
    if usual is not None and usual > _UNTYPICAL * rmse:
        yield f"The unseen rows were easy: on other held-out rows the RMSE is {amount(usual)}."
    if found.repeated >= _MOSTLY_REPEATED:
        yield "The unseen inputs merely repeat the training ones, so other inputs are untested."
