"""Saying plainly how a model compares with the baselines."""

from ._summary import Headline, Summary

_CLEARLY = 0.97  # of a baseline's RMSE
_NETWORKS = {"fnn": "FNN", "lstm": "LSTM"}


def baseline_label(summary: Headline, baseline: str) -> str:
    mean = "mean trajectory" if summary.batch_process else "mean"
    return {"linear": "linear model", "mean": mean}.get(baseline, baseline)


def verdict(summary: Summary) -> list[str]:
    """A sentence for each output."""
    if summary.diverged:
        return ["The model diverged on the unseen rows. Do not rely on its long free runs."]
    method, sentences = summary.method, []
    itself = method in summary.baselines
    subject = baseline_label(summary, method) if itself else _NETWORKS.get(method, "ESN")
    for index, output in enumerate(summary.outputs):
        ours = summary.unseen.rmse[output]
        if ours is None:
            sentences.append(f"{output}: not scored, as the unseen rows hold no measurement of it.")
            continue
        rivals = {
            name: rmse
            for name, found in summary.baselines.items()
            if name != method and (rmse := found.rmse[output]) is not None
        }
        if not rivals:
            sentences.append(f"{output}: the RMSE of the {subject} is {ours:.3g}.")
            continue
        best = min(rivals, key=rivals.__getitem__)
        rival = f"the {baseline_label(summary, best)}" if best != "persistence" else best
        members = [m for m in summary.members or () if m.shares[index]]
        if members and not any(member.settings["n_units"] for member in members):
            sentences.append(f"{output}: the ESN is no better than a linear model, which was kept.")
        elif ours < _CLEARLY * rivals[best]:
            ratio = rivals[best] / max(ours, 1e-300)
            times = f"{ratio:.1f}" if ratio < 100 else f"{float(f'{ratio:.3g}'):,.0f}"
            gain = f"{times} times" if ratio >= 2 else f"{1 - 1 / ratio:.0%}"
            sentences.append(f"{output}: the RMSE is {gain} lower than that of {rival}.")
        else:
            sentences.append(
                f"{output}: the {subject} is no better than {rival} "
                f"(RMSE {ours:.3g} against {rivals[best]:.3g})."
            )
    return sentences
