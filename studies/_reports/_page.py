"""Sections as one HTML file that needs no network."""

import os
from collections.abc import Sequence
from html import escape, unescape
from importlib.resources import files
from numbers import Real
from string import Template

import pandas as pd
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from esn_core import write_atomically

from ._facts import cell
from ._section import Section


def write_page(path: str | os.PathLike[str], title: str, sections: Sequence[Section]) -> None:
    """Write the whole page, or leave the file as it was."""
    template = Template(files(__package__).joinpath("_page.html").read_text(encoding="utf-8"))
    numbered = list(enumerate(sections, 1))
    page = template.substitute(
        title=escape(title),
        contents=" ".join(f'<a href="#s{n}">{escape(one.title)}</a>' for n, one in numbered),
        sections="\n".join(f'<section id="s{n}">{to_html(one)}</section>' for n, one in numbered),
        plotly=get_plotlyjs(),
    )
    write_atomically(path, page.encode(errors="replace"))


def to_html(section: Section) -> str:
    """A section's markup. Its figures are drawn by the page's script."""
    return "\n".join(
        [
            f"<h2>{escape(section.title)}</h2>",
            *(f"<p>{escape(paragraph)}</p>" for paragraph in section.text),
            *(_table(caption, frame) for caption, frame in section.tables.items()),
            *map(_figure, section.figures),
        ]
    )


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """A table with its row labels, if it has any, as its first columns."""
    unlabelled = frame.index.dtype.kind == "i" and frame.index.name is None
    names = [name or "" for name in frame.index.names]
    return frame if unlabelled else frame.reset_index(names=names, allow_duplicates=True)


def _table(caption: str, frame: pd.DataFrame) -> str:
    frame = flattened(frame)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    kinds = [
        ' class="number"' * all(row[at] is None or isinstance(row[at], Real) for row in rows)
        for at in range(frame.shape[1])
    ]

    def line(tag: str, values: Sequence[object]) -> str:
        cells = zip(kinds, values, strict=True)
        return "<tr>" + "".join(f"<{tag}{k}>{escape(cell(v))}</{tag}>" for k, v in cells) + "</tr>"

    body = "\n".join(line("td", row) for row in rows)
    return (
        f'<p class="caption">{escape(caption)}</p><div class="table"><table>'
        f"<thead>{line('th', list(frame.columns))}</thead><tbody>{body}</tbody></table></div>"
    )


def _figure(figure: Figure) -> str:
    content = figure.to_json(validate=False).replace("<", r"\u003c")  # so no name ends the script
    return (
        f"<figure><figcaption>{escape(unescape(figure.layout.title.text))}</figcaption>"
        f'<div class="figure" style="height: {figure.layout.height}px"></div>'
        f'<script type="application/json">{content}</script></figure>'
    )
