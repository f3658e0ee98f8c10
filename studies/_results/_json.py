"""Typed records as the JSON objects that are stored and printed.

A field whose default is None is left out while it is None, so a new one changes no stored form.
The entries of a field that is marked ``inline`` stand beside the record's other fields.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Kept = TypeVar("Kept")
_hints = cache(get_type_hints)


def to_json(value: Any) -> Any:
    """Turn records, and whatever holds them, into dicts and lists."""
    if is_dataclass(value):
        found: dict[str, Any] = {}
        for field in fields(value):
            content = to_json(getattr(value, field.name))
            if field.metadata.get("inline"):
                found |= content
            elif content is not None or field.default is not None:
                found[field.name] = content
        return found
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value


def from_json(kind: type[Kept], content: Mapping[str, Any]) -> Kept:
    """Read a record. Keys that it has no place for are passed over.

    Raises:
        ValueError: If a field is missing, or holds a value of another shape.
    """
    try:
        return _read(kind, content)
    except (TypeError, AttributeError) as error:
        raise ValueError(f"it is no whole {kind.__name__.lower()} ({error})") from None


def _read(kind: Any, content: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        if content is None and NoneType in arguments:
            return None
        return _read(arguments[0], content)
    if origin is Mapping:
        return {key: _read(arguments[1], item) for key, item in content.items()}
    if origin is Sequence:
        return [_read(arguments[0], item) for item in content]
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return content
    named = {field.name for field in fields(kind) if not field.metadata.get("inline")}
    given = {key: item for key, item in content.items() if key in named}
    for field in fields(kind):
        if field.name not in named:
            given[field.name] = {key: item for key, item in content.items() if key not in named}
    return kind(**{key: _read(_hints(kind)[key], item) for key, item in given.items()})
