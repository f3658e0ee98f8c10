"""The parts of a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Section:
    """A heading with what stands under it. All text is plain, and is escaped when shown.

    Attributes:
        text: Paragraphs.
        tables: By caption.
    """

    title: str
    text: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    figures: Sequence[Figure] = ()
