"""Naming an option in a message: as Python's argument, which a command line turns into a flag."""

import re
import shlex

_IN_TABLE_FORMAT = ("decimal", "date_order", "sheet", "encoding")
_ARGUMENT = re.compile(r"`(?:table_format=TableFormat\((\w+)=([^`]*)\)|(\w+)=([^`]*))`")
_ENTRY = re.compile(r"\{'(\w+)': \(?(.*?)\)?\}")  # such as {'ridge': (1e-6, 1)}


def option(name: str, value: object = ...) -> str:
    """Spell an argument of `read`, with or without a value."""
    text = f"{name}={'...' if value is ... else repr(value)}"
    return f"`table_format=TableFormat({text})`" if name in _IN_TABLE_FORMAT else f"`{text}`"


def as_flags(message: str) -> str:
    """Return a message with each `name=value` in backticks spelt as a flag of the command line.

    Example:
        >>> as_flags("Give `time='none'`, or `no_hold=...`.")
        'Give --time none, or --no-hold.'
    """
    return _ARGUMENT.sub(
        lambda found: _flag(*(g for g in found.groups() if g is not None)), message
    )


def _flag(name: str, value: str) -> str:
    flag = "--" + name.replace("_", "-")
    if value in ("", "...", "True"):
        return flag
    if entry := _ENTRY.fullmatch(value):
        return f"{flag} {entry[1]}={entry[2].replace(', ', ':')}"
    value = value[1:-1] if value[0] in "'\"" else value
    like_a_flag = value.startswith("-") and not re.fullmatch(r"-\d*\.?\d+", value)
    return f"{flag}{'=' if like_a_flag else ' '}{shlex.quote(value)}"
