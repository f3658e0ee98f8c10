"""What the kernels of every kind of member do to an output."""

from ._compiled import inlined


@inlined
def clipped(
    value: float, least: float, most: float, floor: float, ceiling: float
) -> tuple[float, bool]:
    """Clip at the bounds where it saturates. Past a limit, or as NaN, it has diverged."""
    if value < floor:
        value = floor
    elif value > ceiling:
        value = ceiling
    if least <= value <= most:
        return value, False
    return least if value < 0 else most, True
