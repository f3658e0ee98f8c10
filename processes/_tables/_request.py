"""What is asked of the tables, with each name spelt as they spell it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._advice import option
from .._options import ReadOptions
from ._names import key

NO_TIME = "none"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `read`, merged with those of an earlier reading.

    Attributes:
        inputs: Whole names. A text input is one name here.
        time_is_optional: Whether a table that lacks the time column may be timed by another.
        is_later: Whether the tables follow an earlier reading, which fixes the modes.
        matched: The ranges of ``exclude`` that have met a row so far.
    """

    inputs: Sequence[str]
    outputs: Sequence[str]
    options: ReadOptions
    exclude: Sequence[str]
    optional_outputs: bool
    time_is_optional: bool
    is_later: bool
    matched: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if not self.outputs:
            raise ValueError(f"No output was named; give {option('outputs')} a column.")
        options = self.options
        roles = {"inputs": self.inputs, "outputs": self.outputs}
        roles |= {"batch": [options.batch or ""], "time": [options.time or ""]}
        given: dict[str, str] = {}
        for role, name in ((r, name) for r, names in roles.items() for name in names if name):
            if given.get(name) == role:
                raise ValueError(f"Column {name!r} is twice in {option(role)}; name it once.")
            if name in given:
                both = f"{option(given[name])} and {option(role)}"
                raise ValueError(f"Column {name!r} is in both {both}; name it once.")
            given[name] = role
        for role, names in (("hold", options.hold), ("no_hold", options.no_hold)):
            for name in names:
                if key(name) not in map(key, self.inputs):
                    raise ValueError(f"{name!r} is in {option(role)}, but is not an input.")
        if twice := set(options.hold) & set(options.no_hold):
            both = f"{option('hold')} and {option('no_hold')}"
            raise ValueError(f"{twice.pop()!r} is in both {both}; name it once.")

    @property
    def names(self) -> list[str]:
        """The inputs, then the outputs."""
        return [*self.inputs, *self.outputs]

    def told_to_hold(self, name: str) -> bool | None:
        """Whether an input is to be held until its next value, or None if that is left open."""
        if name in self.options.no_hold:
            return False
        return True if name in self.options.hold else None
