"""What optuna-dashboard shows of our studies, and the links into it."""

from collections.abc import Iterable

from ._runner._storage import Storage

HOST, PORT = "127.0.0.1", 8080


def compare_link(storage: Storage, study_names: Iterable[str]) -> str:
    """The address at which `esn dashboard`, on its default port, overlays these studies."""
    found = (storage.find(name) for name in dict.fromkeys(study_names))
    ids = ",".join(str(study.id) for study in found if study)
    return f"http://{HOST}:{PORT}/dashboard/compare-studies?ids={ids}"
