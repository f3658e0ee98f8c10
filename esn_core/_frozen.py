"""Records whose arrays cannot be edited, since compiled copies of them are cached."""

from typing import Any

import numpy as np


class Frozen:
    """The base of a frozen dataclass. To change an array, use `dataclasses.replace`."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name, value in values.items():
            if type(value) is np.ndarray and value.flags.writeable:
                values[name] = value = value.copy()
                value.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the fields alone, and freeze them again."""
        return type(self), tuple(getattr(self, name) for name in self.__match_args__)  # type: ignore[attr-defined]
