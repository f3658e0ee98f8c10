"""Where a figure's panels and their headings go, at a given width.

plotly neither wraps text nor moves panels, so a page holds an arrangement for each of `WIDTHS`, and
uses the widest that fits. Lengths are in pixels.
"""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

WIDTHS = (300, 480, 680, 1000)
LEFT, RIGHT = 56, 20
_NARROWEST_PANEL, _COLUMN_GAP = 250, 62
_LETTER = 8.2  # the width of a capital at 13 px in the widest usual font, as tags are in capitals
_LINE, _TICKS, _AXIS_NAME, _TITLE = 17, 44, 22, 40  # ticks may be dates, which take two lines
_TICK_SPACING = 110  # a date's label and some room
_LEGEND_ROW, _LEGEND_KEY, _TOOLBAR = 20, 45, 22


def plain(text: object) -> str:
    """Keep plotly from reading text as markup or as TeX.

    >>> plain("<b>$x$")
    '&lt;b&gt;&#36;x&#36;'
    """
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def wrapped(text: str, width: float) -> str:
    """Plain text, in lines that fit a width.

    Lines break at spaces, between the parts of a tag, and elsewhere only if they must.

    >>> wrapped("a < 0.25 at UNIT_2.FLOW", 90)
    'a &lt; 0.25<br>at UNIT_2.<br>FLOW'
    """
    letters, lines = max(int(width / _LETTER), 1), [""]
    for word in re.split(r"(?<=\s)|(?<=[._:/])(?=[^\W\d])", text):
        for first in range(0, len(word), letters):
            piece = word[first : first + letters]
            if len(lines[-1] + piece.rstrip()) > letters and piece.strip():
                lines.append("")
            lines[-1] += piece
    return "<br>".join(plain(line.strip()) for line in lines)


def axis_id(stem: str, panel: int) -> str:
    return f"{stem}{panel + 1}" if panel else stem


def _lines(texts: Sequence[str]) -> int:
    return max(text.count("<br>") + bool(text) for text in texts)


@dataclass(frozen=True)
class Grid:
    """Panels in reading order.

    Attributes:
        x: The name of the horizontal axes, shown below the lowest panels; or a name for each.
        columns: The most in a row.
        heights: Of each panel.
    """

    headings: Sequence[str]
    x: str | Sequence[str]
    columns: int
    heights: Sequence[int]

    def arranged(self, width: int, legend: Sequence[str], *, titled: bool) -> dict[str, Any]:
        """Settings of plotly's layout, by their dotted paths. Heading k is annotation k."""
        inner, count = width - LEFT - RIGHT, len(self.headings)
        columns = min(
            self.columns, max((inner + _COLUMN_GAP) // (_NARROWEST_PANEL + _COLUMN_GAP), 1)
        )
        columns = math.ceil(count / math.ceil(count / columns))  # four make two rows of two
        across = (inner - _COLUMN_GAP * (columns - 1)) / columns
        headings = [wrapped(text, across) for text in self.headings]
        shared, lowest = isinstance(self.x, str), range(count - columns, count)
        names = [self.x if k in lowest else "" for k in range(count)] if shared else self.x
        names = [wrapped(str(name), across) for name in names]

        tops, bottom, below = [], 0, 0
        for first in range(0, count, columns):
            row = slice(first, first + columns)
            tops.append(bottom + below + _LINE * _lines(headings[row]) if first else 0)
            bottom = tops[-1] + max(self.heights[row])
            below = _TICKS + _AXIS_NAME * _lines(names[row])
        clearance = _LINE * _lines(headings[:columns]) + 8
        above = clearance + _legend_height(legend, inner) + (_TITLE if titled else _TOOLBAR)
        settings: dict[str, Any] = {
            "height": above + bottom + below,
            "margin.t": above,
            "margin.b": below,
            "legend.y": 1 + clearance / bottom,
        }
        for panel in range(count):
            row_number, column = divmod(panel, columns)
            left, top = column * (across + _COLUMN_GAP) / inner, 1 - tops[row_number] / bottom
            x, y = axis_id("xaxis", panel), axis_id("yaxis", panel)
            settings |= {
                f"{x}.domain": [left, min(left + across / inner, 1)],
                f"{y}.domain": [max(top - self.heights[panel] / bottom, 0), top],
                f"{x}.nticks": int(across // _TICK_SPACING) + 2,
                f"{x}.title.text": names[panel],
                f"annotations[{panel}].text": headings[panel],
            }
        return settings


def _legend_height(entries: Sequence[str], width: int) -> int:
    """Entries that do not fit one row are set in columns as wide as the widest."""
    widths = [_LEGEND_KEY + 0.8 * _LETTER * max(map(len, one.split("<br>"))) for one in entries]
    if not widths:
        return 0
    in_a_row = len(widths) if sum(widths) <= width else max(int(width // max(widths)), 1)
    return 10 + _LEGEND_ROW * _lines(entries) * math.ceil(len(widths) / in_a_row)
