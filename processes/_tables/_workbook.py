"""Reading a sheet of a workbook."""

import io
import re
import zipfile
from collections.abc import Set
from datetime import date, datetime, time, timedelta
from xml.etree import ElementTree

import pandas as pd

from .._advice import option
from ._cells import Table, spell
from ._layout import HEAD, find_layout, make_table
from ._limits import MAX_BYTES, check_size
from ._names import key

# A cell with a formula and no value. One whose result is empty text has the type "str".
_BARE_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>\s*<f(?:[^>]*/>|[^>]*>[^<]*</f>)'
    rb"\s*(?:<v\s*/>|<v></v>)?\s*</c>"
)
_DAY_ZERO = datetime(1899, 12, 31)
_AFTER_LEAP_DAY = datetime(1900, 3, 1)  # spreadsheets count a 29 February 1900, which never was


def read_workbook(
    raw: bytes, source: str, wanted: Set[str], sheet: str | None, missing: Set[str]
) -> Table:
    """Return the sheet that was named, or else the only one with the wanted names."""
    title, rows = _read_sheet(raw, source, wanted, sheet)
    layout = find_layout([list(map(spell, row)) for row in rows[:HEAD]], wanted, missing)
    cells = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object).iloc[layout.start :]
    for column in cells.columns:
        if _runs_past_a_day(cells[column]):
            cells[column] = pd.Series(map(_as_duration, cells[column]), cells.index, object)
    table = make_table(source, layout, cells, separator=None, keep_empty="" in missing)
    last = max(table.cells.index, default=0)  # below it, only totals have cells that are filled
    for letters, row in reversed(_BARE_FORMULA.findall(_sheet_xml(raw, title))):
        if int(row) > layout.start and (int(row) <= last or _is_empty(rows, int(row))):
            place = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters))) - 1
            table.uncomputed[place] = int(row)
    return table


def _is_empty(rows: list[list], number: int) -> bool:
    return number > len(rows) or not any(map(spell, rows[number - 1]))


def _read_sheet(
    raw: bytes, name: str, wanted: Set[str], sheet: str | None
) -> tuple[str, list[list]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
            check_size(name, unpacked, MAX_BYTES, "bytes when unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        chosen = titles = book.sheet_names
        if sheet is not None:
            chosen = [title for title in titles if key(title) == key(str(sheet))]
            chosen = chosen or [title for n, title in enumerate(titles, 1) if str(n) == str(sheet)]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in chosen]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name} is no readable workbook ({error}); save it as CSV.") from None
    heads = [found.to_python(nrows=HEAD) for found in sheets]
    hits = [
        len(wanted & {key(cell) for row in head for cell in row if isinstance(cell, str)})
        if head
        else -1
        for head in heads
    ]
    if not sheets or hits.count(max(hits)) > 1:
        listed = ", ".join(map(repr, titles))
        raise ValueError(f"{name} has the sheets {listed}; choose one with {option('sheet')}.")
    best = sheets[hits.index(max(hits))]
    return best.name, best.to_python(skip_empty_area=False)


def _sheet_xml(raw: bytes, title: str) -> bytes:
    """Return a sheet's source if this is an xlsx file, in which formulas may lack their values."""
    if not raw.startswith(b"PK"):
        return b""
    archive = zipfile.ZipFile(io.BytesIO(raw))
    if "xl/workbook.xml" not in archive.namelist():
        return b""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = [
        value
        for s in sheets
        if s.get("name") == title
        for n, value in s.items()
        if n.endswith("}id")
    ]
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        path = "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/")
        if link.get("Id") in links and path in archive.namelist():
            return archive.read(path)
    return b""


def _runs_past_a_day(cells: pd.Series) -> bool:
    """Whether a column has times of day, and then days of 1900, as 24 h and more come out."""
    has_times = any(isinstance(cell, time) for cell in cells.iloc[:HEAD])
    return has_times and any(isinstance(cell, date) and cell.year == 1900 for cell in cells)


def _as_duration(cell: object) -> object:
    if isinstance(cell, time):
        return datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment - _DAY_ZERO + timedelta(days=moment >= _AFTER_LEAP_DAY)
    return cell
