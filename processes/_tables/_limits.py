"""The limits on a table's size."""

MAX_BYTES = 2_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000


def check_size(source: str, count: float, limit: int, what: str) -> None:
    """Refuse a table that is past one of the limits."""
    if count > limit:
        raise ValueError(
            f"{source} has {count:,.0f} {what} and the limit is {limit:,}; use a part of it."
        )
