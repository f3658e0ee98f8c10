"""Saying what the final model is made of."""

from collections.abc import Sequence

import numpy as np

from esn_core import FAMILIES, UNBOUNDED, Model
from studies._evaluation._kind import Kind
from studies._methods._candidate import Candidate, HeldOut
from studies._results._summary import Details, MemberSummary, Size

_NOUNS = {"reservoir": "reservoir", "trained": "trained network", "linear": "linear model"}


def account(
    model: Model, candidates: Sequence[Candidate], pool: Sequence[HeldOut], score: float
) -> Details:
    """The details of a model whose members came from `candidates`, out of `pool`."""
    members = [
        MemberSummary(
            shares=shares.tolist(),
            family=member.family,
            weights=member.n_weights,
            settings=candidate.described,
        )
        for member, shares, candidate in zip(model.members, model.shares, candidates, strict=True)
    ]
    outputs = zip(model.outputs or (), model.integrates.tolist(), strict=True)
    return Details(
        members=members,
        made_of=made_of(model),
        weights=model.n_weights,
        sizes=[Size(weights=o.n_weights, score=o.score, family=o.candidate.family) for o in pool],
        integrating=dict(outputs) if model.n_inputs else None,
        left_out=_left_out(model),
        selection_score=score,
    )


def made_of(model: Model) -> str:
    parts = []
    for family in FAMILIES:
        units = sorted(one.n_units for one in model.members if one.family == family)
        if not units:
            continue
        part = f"one {_NOUNS[family]}" if len(units) == 1 else f"{len(units)} {_NOUNS[family]}s"
        if family != "linear":
            sizes = str(units[0]) if units[0] == units[-1] else f"{units[0]} to {units[-1]}"
            part += f" of {sizes} unit{'' if sizes == '1' else 's'}"
        parts.append(part)
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    average = "the average of " if len(model.members) > 1 else ""
    return f"{average}{listed}, with {model.n_weights:,} weights"


def model_notes(model: Model, kind: Kind) -> list[str]:
    """What a user should know of its structure."""
    scaling, notes = model.scaling, []
    if left_out := _left_out(model):
        notes.append(
            f"Left out, as the log shows no effect on an output: {', '.join(map(repr, left_out))}."
        )
    for output, name in enumerate(model.outputs or ()):
        column = model.n_inputs + output
        if kind is Kind.PLANT and model.integrates[output]:
            notes.append(
                f"{name!r} is modelled as an integrator: with the inputs held it drifts on, and "
                "has no steady state. If it does settle, fit again with `set={'integrate': 0}`."
            )
        if scaling.knee[column]:
            notes.append(
                f"{name!r} is learned on a logarithmic scale above {scaling.knee[column]:.3g}."
            )
        bounds = model.members[model.shares[:, output].argmax()].bounds.T
        values = scaling.restore(np.where(np.abs(bounds) < UNBOUNDED, bounds, np.nan))[:, output]
        tiny = 1e-9 * (scaling.high - scaling.low)[column]
        for side, value in zip(("below", "above"), values, strict=True):
            if not np.isnan(value):
                verb = "is capped" if value > scaling.high[column] + tiny else "saturates"
                notes.append(
                    f"{name!r} {verb} at {value if abs(value) > tiny else 0:.6g}, so no "
                    f"prediction goes {side} that."
                )
    return notes


def _left_out(model: Model) -> list[str]:
    return [name for name, read in zip(model.inputs or (), model.reads, strict=True) if not read]
