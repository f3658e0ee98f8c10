"""Which of the packages' files pytest looks into."""

from pathlib import Path

_TESTS = Path(__file__).parent / "tests"


def pytest_ignore_collect(collection_path):
    """Import only source files that hold an example, as others may need an extra to import."""
    is_source = collection_path.suffix == ".py" and not collection_path.is_relative_to(_TESTS)
    return True if is_source and b">>>" not in collection_path.read_bytes() else None
