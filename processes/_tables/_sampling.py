"""Sample times."""

import math

from .._dataset import Dataset


def check_sample_time(dataset: Dataset, expected: float | None) -> None:
    """Refuse data whose sample time is not ``expected``. An unknown sample time passes."""
    found = dataset.sample_time
    if found and expected and not math.isclose(found, expected, rel_tol=0.01):
        raise ValueError(f"The sample time is {found:g}, not {expected:g}; use --resample.")
